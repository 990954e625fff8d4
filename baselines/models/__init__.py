"""A short file for each reader. To add one, name it here and in `settings.Model`."""

from .listreader import ListReader
from .reader import Reader
from .tase import Tase
from .toast import Toast

READERS: dict[str, type[Reader]] = {"tase": Tase, "toast": Toast, "listreader": ListReader}
