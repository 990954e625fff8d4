"""The method: summarise, group entities, write a question, then filter and expand its answers. It loads no torch."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ...core.errors import SpanmillError
from ...core.records import Span
from ...core.text import comparable, language
from ..predictions import confidence

MIN_ANSWERS = 2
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
_SPACED_LETTER = r"[0-9A-Za-z\xc0-\xd6\xd8-\xf6\xf8-\u0dff]"
_WORD_EDGE = re.compile(f"(?:(?<!{_SPACED_LETTER})|(?!{_SPACED_LETTER}))")

Answers = tuple[Span, ...]
"""The spans of one list, in the passage's order."""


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
        """The settings with this language's default for each model that is not named."""
        defaults = _DEFAULT_MODELS.get(language, {})
        models = {name: getattr(self, name) or defaults.get(name) for name in _DEFAULT_MODELS["en"]}
        if missing := ["--" + name.replace("_", "-") for name, model in models.items() if not model]:
            raise SpanmillError(
                f"The passages' language is {language!r}, and the default models read only English. "
                f"Name others with {', '.join(missing)}; docs/reference/liquid.md says what each must do."
            )
        return replace(self, **models)


class Entity(NamedTuple):
    text: str
    kind: str


class Models(NamedTuple):
    """The four models, as functions. The first three take a batch of texts, and give one result for each."""

    summarise: Callable[[list[str]], list[str]] | None
    """Prompts to summaries. If it is None, entities come from the passage itself."""
    find_entities: Callable[[list[str]], list[list[Entity]]]
    ask: Callable[[list[str]], list[str]]
    """Prompts to questions."""
    answer: Callable[[str, str], list[Span]]
    """A question and its passage to the likeliest spans, best first."""


@dataclass
class Draft:
    """A list question that is still being filtered and expanded. `guesses` are the QA model's spans for it."""

    passage: str
    answers: Answers
    question: str = ""
    guesses: list[Span] = field(default_factory=list)

    @property
    def is_list(self) -> bool:
        return len(self.answers) >= MIN_ANSWERS


def draft_questions(passages: Sequence[str], models: Models, settings: LiquidSettings) -> list[list[Draft]]:
    """For each passage, a draft for each set of entities. Drafts that end with two answers or more become examples."""
    summaries = [passage[: settings.opening] for passage in passages]
    if models.summarise:
        summaries = models.summarise([_filled(settings.summary_prompt, context=text) for text in summaries])
    drafts = [
        [Draft(passage, answers) for answers in candidate_sets(entities, passage)]
        for passage, entities in zip(passages, models.find_entities(summaries), strict=True)
    ]

    def asked(some: list[Draft]) -> Iterator[tuple[Draft, str, list[Span]]]:
        """Each draft with a new question for its answers, and the QA model's guesses for that question."""
        questions = models.ask([_question_prompt(draft, settings) for draft in some]) if some else []
        for draft, question in zip(some, questions, strict=True):
            yield draft, question, models.answer(question, draft.passage) if question else []

    # Filtering: keep the answers that the QA model confirms, and ask again for those. A draft that lost none would get
    # the same question again, so later rounds skip it.
    every = changed = [draft for own in drafts for draft in own]
    for _ in range(settings.rounds):
        unsettled, changed = changed, []
        for draft, question, guesses in asked(unsettled):
            before, draft.question, draft.guesses = len(draft.answers), question, guesses
            draft.answers = confirmed(draft.answers, guesses, draft.passage, settings.threshold)
            if draft.is_list and len(draft.answers) < before:
                changed.append(draft)

    # Expansion: add the answers that the summary missed. The new question is kept only if all are confirmed.
    grown = []
    for draft in every:
        if draft.is_list and (answers := expanded(draft.answers, draft.guesses)) != draft.answers:
            draft.answers = answers
            grown.append(draft)
    for draft, question, guesses in asked(grown):
        answers = confirmed(draft.answers, guesses, draft.passage, settings.threshold)
        if len(answers) == len(draft.answers):
            draft.question, draft.answers = question, answers
    return drafts


def _question_prompt(draft: Draft, settings: LiquidSettings) -> str:
    comma = "、" if language(draft.passage) in ("zh", "ja") else ", "
    context = draft.passage[: max(settings.opening, draft.answers[-1].end)]
    return _filled(settings.question_prompt, answers=comma.join(span.text for span in draft.answers), context=context)


def _filled(prompt: str, **texts: str) -> str:
    """The prompt with its placeholders filled in. Other braces, in the prompt or in the texts, stay as they are."""
    return re.sub(r"\{(\w+)\}", lambda place: texts.get(place[1], place[0]), prompt)


def candidate_sets(entities: Iterable[Entity], passage: str) -> list[Answers]:
    """The entities that occur in the passage, grouped by kind. Dates and groups of one are left out."""
    by_kind: dict[str, list[Span]] = {}
    for text, kind in entities:
        if kind.upper() != "DATE" and comparable(text) and (place := _find(text, passage, 0, len(passage))):
            by_kind.setdefault(kind, []).append(place)
    return [answers for answers in map(distinct, by_kind.values()) if len(answers) >= MIN_ANSWERS]


def confirmed(answers: Answers, guesses: Sequence[Span], passage: str, threshold: float) -> Answers:
    """The answers that the QA model gives too, each moved to where it found them and scored by that guess.

    `guesses` come best first. A guess under the threshold must equal the answer; a better one need only contain it.
    """
    kept = []
    for answer in answers:
        for guess in guesses:
            holds = confidence(guess) >= threshold or comparable(guess.text) == comparable(answer.text)
            if holds and (place := _find(answer.text, passage, guess.start, guess.end)):
                kept.append(Span(place.start, place.end, place.text, guess.confidence))
                break
    return distinct(kept)


def expanded(answers: Answers, guesses: Sequence[Span]) -> Answers:
    """The answers, plus every other guess that scores as high as the weakest answer."""
    weakest = min(map(confidence, answers))
    found = list(answers)
    for guess in guesses:
        known = any(_covers(guess, other) for other in found)
        if confidence(guess) >= weakest and comparable(guess.text) and not known:
            found.append(guess)
    return distinct(found)


def distinct(answers: Iterable[Span]) -> Answers:
    """The answers, without any that a longer one overlaps or contains, as `Marie Curie` contains `Curie`."""
    kept: list[Span] = []
    for answer in sorted(answers, key=lambda answer: -len(answer.text)):
        if not any(_covers(longer, answer) for longer in kept):
            kept.append(answer)
    return tuple(sorted(kept, key=lambda answer: answer.start))


def is_word_edge(text: str, place: int) -> bool:
    """True except between two letters of a script that puts spaces between its words."""
    return _WORD_EDGE.match(text, place) is not None


def _covers(span: Span, answer: Span) -> bool:
    """Whether the span overlaps the answer, or contains the answer's words."""
    overlaps = span.start < answer.end and answer.start < span.end
    return overlaps or _find(answer.text, span.text, 0, len(span.text)) is not None


def _find(text: str, passage: str, start: int, end: int) -> Span | None:
    """The first occurrence of the text as whole words. Case and spacing may differ, since models change them."""
    letters = r"\s*".join(map(re.escape, re.findall(f"{_SPACED_LETTER}+|\\S", text)))
    for flags in (0, re.IGNORECASE):
        for match in re.compile(letters, flags).finditer(passage, start, end):
            if is_word_edge(passage, match.start()) and is_word_edge(passage, match.end()):
                return Span(*match.span(), match[0])
    return None
