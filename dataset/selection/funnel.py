from .account import answer_story as answer_story
from .account import selection_funnel as selection_funnel
