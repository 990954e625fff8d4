"""The method: summarise, group entities, write a question, then filter and expand its answers. It loads no torch."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ...core.errors import SpanmillError
from ...core.records import Span
from ...core.text import language
from .answers import MIN_ANSWERS, Answers, Entity, candidate_sets, confirmed, expanded

NO_SUMMARY = "none"
JIEBA = "jieba"

_DEFAULT_MODELS = {
    "en": {
        "summary_model": "facebook/bart-large-cnn",
        "entity_model": "dslim/bert-base-NER",
        "question_model": "google/flan-t5-base",
        "answer_model": "deepset/roberta-base-squad2",
    },
    "zh": {"entity_model": JIEBA},
}


@dataclass(frozen=True)
class LiquidSettings:
    """A model is a name on the Hugging Face hub, or a folder. Empty: the default for the passages' language."""

    summary_model: str = ""
    entity_model: str = ""
    question_model: str = ""
    answer_model: str = ""
    summary_prompt: str = "{context}"
    question_prompt: str = 'Generate a question whose answer is "{answers}". Context: {context}'
    opening: int = 768
    """How many of a passage's first characters are summarised."""
    rounds: int = 3
    threshold: float = 0.01
    """The least score of a span that confirms an answer by merely containing it."""

    def __post_init__(self) -> None:
        for flag, prompt, places in (
            ("--summary-prompt", self.summary_prompt, ["{context}"]),
            ("--question-prompt", self.question_prompt, ["{answers}", "{context}"]),
        ):
            if not all(place in prompt for place in places):
                raise SpanmillError(f"{flag} has no place for what the model is to read. Add {' and '.join(places)}.")

    def for_language(self, language: str) -> "LiquidSettings":
        """With all four models named."""
        defaults = _DEFAULT_MODELS.get(language, {})
        models = {name: getattr(self, name) or defaults.get(name) for name in _DEFAULT_MODELS["en"]}
        if missing := ["--" + name.replace("_", "-") for name, model in models.items() if not model]:
            raise SpanmillError(
                f"The passages' language is {language!r}, and the default models read only English. "
                f"Name others with {', '.join(missing)}; docs/reference/liquid.md says what each must do."
            )
        return replace(self, **models)


class Models(NamedTuple):
    """Each takes a batch, and gives one result for each of its members."""

    summarise: Callable[[list[str]], list[str]] | None
    """From prompts. None: entities come from the passage itself."""
    find_entities: Callable[[list[str]], list[list[Entity]]]
    ask: Callable[[list[str]], list[str]]
    """From prompts."""
    answer: Callable[[list[tuple[str, str]]], list[list[Span]]]
    """From questions with their passages, the likeliest spans, best first."""


@dataclass
class Draft:
    """A list question in the making."""

    passage: str
    answers: Answers
    question: str = ""
    guesses: list[Span] = field(default_factory=list)

    @property
    def is_list(self) -> bool:
        return len(self.answers) >= MIN_ANSWERS


def draft_questions(passages: Sequence[str], models: Models, settings: LiquidSettings) -> list[list[Draft]]:
    """For each passage, a draft for each set of entities. Those that are still lists at the end are its examples."""
    summaries = [passage[: settings.opening] for passage in passages]
    if models.summarise:
        summaries = models.summarise([_filled(settings.summary_prompt, context=text) for text in summaries])
    drafts = [
        [Draft(passage, answers) for answers in candidate_sets(entities, passage)]
        for passage, entities in zip(passages, models.find_entities(summaries), strict=True)
    ]
    every = [draft for own in drafts for draft in own]
    _filter(every, models, settings)
    _expand([draft for draft in every if draft.is_list], models, settings)
    return drafts


def _filter(drafts: list[Draft], models: Models, settings: LiquidSettings) -> None:
    """Keep the answers that the QA model confirms, and ask again for those.

    A draft that lost none would get the same question again, so it sits out the later rounds.
    """
    for _ in range(settings.rounds):
        changed = []
        for draft, (question, guesses) in zip(drafts, _ask_and_answer(drafts, models, settings), strict=True):
            before = len(draft.answers)
            draft.question, draft.guesses = question, guesses
            draft.answers = confirmed(draft.answers, guesses, draft.passage, settings.threshold)
            if draft.is_list and len(draft.answers) < before:
                changed.append(draft)
        drafts = changed


def _expand(drafts: list[Draft], models: Models, settings: LiquidSettings) -> None:
    """Add the answers that the summary missed. A new question for them all counts only if it loses none."""
    grown = []
    for draft in drafts:
        before, draft.answers = draft.answers, expanded(draft.answers, draft.guesses)
        if draft.answers != before:
            grown.append(draft)
    for draft, (question, guesses) in zip(grown, _ask_and_answer(grown, models, settings), strict=True):
        answers = confirmed(draft.answers, guesses, draft.passage, settings.threshold)
        if len(answers) == len(draft.answers):
            draft.question, draft.answers = question, answers


def _ask_and_answer(drafts: list[Draft], models: Models, settings: LiquidSettings) -> list[tuple[str, list[Span]]]:
    if not drafts:
        return []
    questions = models.ask([_question_prompt(draft, settings) for draft in drafts])
    guesses = models.answer([(question, draft.passage) for question, draft in zip(questions, drafts, strict=True)])
    return [(question, own if question else []) for question, own in zip(questions, guesses, strict=True)]


def _question_prompt(draft: Draft, settings: LiquidSettings) -> str:
    comma = "、" if language(draft.passage) in ("zh", "ja") else ", "
    context = draft.passage[: max(settings.opening, draft.answers[-1].end)]
    return _filled(settings.question_prompt, answers=comma.join(span.text for span in draft.answers), context=context)


def _filled(prompt: str, **texts: str) -> str:
    """Any other braces, in the prompt or in the texts, stay as they are."""
    return re.sub(r"\{(\w+)\}", lambda place: texts.get(place[1], place[0]), prompt)
