"""What a benchmark is asked to run."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...core.errors import SpanmillError
from ..settings import Settings, parse_settings

# What may differ between rows. Every other setting is the budget, which they share.
VARIABLE = ("decoding", "relations", "interaction_layers", "sentence_head", "sentence_weight", "without", "blind")
CURVE_DIVISORS = (4, 2)


@dataclass(frozen=True)
class Plan:
    budget: Settings
    models: Sequence[str]
    """Each is a name, perhaps with settings of its own: `listreader:without=graph`."""
    seeds: int = 3
    blind: bool = True
    swap: bool = True
    curve: bool = False
    """These three test the `first_reader`: with no question, with another question, and with less training data."""
    sweep: Sequence[int] = ()
    """Numbers of interaction layers to try ListReader with."""

    def __post_init__(self) -> None:
        if self.seeds < 1:
            raise SpanmillError(f"seeds={self.seeds}: a benchmark needs at least one run of each model.")
        for model in self.models:
            self.settings(model)
        if self.curve and not self.first_reader:
            raise SpanmillError("A learning curve needs a reader that finds several spans. Add tase to --models.")

    @property
    def seed_list(self) -> list[int]:
        return list(range(self.budget.seed, self.budget.seed + self.seeds))

    @property
    def first_reader(self) -> str | None:
        """The first model that reads the question and can give several spans."""
        own = ((model, self.settings(model)) for model in self.models)
        return next((name for name, it in own if it.model != "sse" and it.without != "spans" and not it.blind), None)

    def curve_sizes(self, examples: int) -> list[int]:
        return [examples // divisor for divisor in CURVE_DIVISORS] if self.curve else []

    def settings(self, model: str) -> Settings:
        """Those of one row, such as `toast:decoding=tag`."""
        name, *pairs = model.split(":")
        own = parse_settings(pairs)
        if shared := [key for key in own if key not in VARIABLE]:
            raise SpanmillError(
                f"{model}: a model of its own can set only {', '.join(VARIABLE)}. Give {shared[0]} to all with --set."
            )
        return self.budget.changed(model=name, **own)
