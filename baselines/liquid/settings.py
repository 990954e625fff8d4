"""Everything that decides what is generated. Importing this loads no torch."""

from dataclasses import dataclass, replace

from ...core.errors import SpanmillError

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
