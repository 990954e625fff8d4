from .story import story as story
from .story import waiting_for as waiting_for
