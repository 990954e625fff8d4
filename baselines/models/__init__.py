"""A short file for each reader. To add one, name it here and in settings.py."""

from .listreader import ListReader
from .mtmsn import Mtmsn
from .qanet import QaNet
from .reader import Reader
from .sieve import Sieve
from .snp_tase import SnpTase
from .sse import Sse
from .tase import BertBase, Tase
from .toast import Toast

READERS: dict[str, type[Reader]] = {
    "tase": Tase,
    "toast": Toast,
    "listreader": ListReader,
    "sieve": Sieve,
    "sse": Sse,
    "snp-tase": SnpTase,
    "mtmsn": Mtmsn,
    "qanet": QaNet,
    "bert-base": BertBase,
}
