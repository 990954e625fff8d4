"""Findings on a dataset, drawn from a benchmark's scores. docs/reference/soundness.md gives each rule."""

from collections.abc import Mapping, Sequence
from functools import partial

from ...core.output import plural
from ...dataset.soundness import Finding
from .systems import Gap, System

QUESTION_SHARE = 0.1
"""The question matters if at least this share of a reader's score depends on it."""
TOO_WEAK = 20
"""Below this exact F1, a reader that ignores the question may just not have learnt the task."""
TIE = 1
"""In points of F1. A gap whose margin of error is this small is measured well enough, even if it may be zero."""
LEAST_GAIN = 2
"""More annotation pays if doubling the training examples adds this many points of F1."""
_RULE_OF_THREE = 300
"""Models that agree on all n examples can still differ by 300/n points, which no bootstrap shows."""


def question_finding(blind: Gap | None, swapped: Gap | None) -> Finding | None:
    """Whether the question matters. `blind` decides first: a reader may use a question without needing it."""
    if not (gap := blind or swapped):
        return None
    score, loss = gap.ahead.exact_f1, gap.size
    evidence, figures = [f"{gap.ahead.name} has an exact F1 of {score:.1f}."], {"exact_match_f1": round(score, 2)}
    for key, opening, own in (
        ("no_question", "Trained and scored with no question", blind),
        ("other_question", "Given another example's question", swapped),
    ):
        if own:
            evidence.append(f"{opening}, it has {own.behind.exact_f1:.1f}, a loss of {own.size}.")
            figures |= own.size.figures(f"loss_with_{key}")
    finding = partial(Finding, name="question", evidence=" ".join(evidence), figures=figures)
    if loss.low > 0 and loss.value >= QUESTION_SHARE * score:
        return finding(found=False, headline="The question matters.")
    if score >= TOO_WEAK and loss.high < QUESTION_SHARE * score:
        remedy = (
            "Ask several questions of one passage, or use passages that hold more than one list. "
            "A larger reader may use the question more, so try one before you change the data."
        )
        return finding(found=True, headline="The question does not matter.", remedy=remedy)
    return finding(found=None, headline="It is not clear whether the question matters.", remedy=_next_step(gap.ahead))


def size_finding(neighbours: Sequence[Gap], examples: int) -> Finding | None:
    """Whether the test set is large enough. `neighbours` has each model's gap to the next best."""
    if not neighbours:
        return None
    unclear = [gap for gap in neighbours if gap.size.low <= 0 and max(_margin(gap), _RULE_OF_THREE / examples) > TIE]
    shown = "; ".join(f"{gap.ahead.name} leads {gap.behind.name} by {gap.size}" for gap in unclear or neighbours)
    evidence = f"In exact F1 on {plural(examples, 'test example')}, {shown}."
    headline, remedy = "The test set is large enough to compare these models.", ""
    figures: dict[str, float] = {"examples": examples}
    if found := bool(unclear):
        needed = max(1.2 * examples, *(_examples_needed(gap, examples) for gap in unclear))
        figures["examples_needed"] = needed = int(float(f"{needed:.2g}"))
        headline = "The test set is too small to tell these models apart."
        remedy = f"Report them as tied, or release more test examples: such gaps take about {needed:,} or more."
    elif any(gap.size.low <= 0 for gap in neighbours):
        evidence += f" A gap whose interval holds 0 is a tie, to within {TIE} point."
    return Finding(name="test_size", found=found, headline=headline, evidence=evidence, remedy=remedy, figures=figures)


def _examples_needed(gap: Gap, examples: int) -> float:
    """The test size that would show this gap. An interval narrows with the square root of the size."""
    size = max(gap.size.value, TIE)
    return max(examples * (_margin(gap) / size) ** 2, _RULE_OF_THREE / size)


def _margin(gap: Gap) -> float:
    return (gap.size.high - gap.size.low) / 2


def curve_finding(model: str, curve: Mapping[int, System]) -> Finding:
    """Whether more annotation would pay. `curve` has the model's scores by training size, which doubles each time."""
    *_, half, whole = curve.values()
    gain = whole.lead_over(half).size
    course = ", ".join(f"{system.exact_f1:.1f} from {size:,}" for size, system in curve.items())
    evidence = f"{model} has an exact F1 of {course} training examples. The last doubling added {gain}."
    finding = partial(Finding, name="more_annotation", evidence=evidence, figures=gain.figures("gain"))
    if gain.high < LEAST_GAIN and whole.exact_f1 >= TOO_WEAK:
        remedy = "Spend the time on checking labels, or on harder passages."
        return finding(found=False, headline="More annotation would not pay for this reader.", remedy=remedy)
    if gain.low > 0:
        remedy = "Annotate more. The next doubling will probably add a little less than the last."
        return finding(found=True, headline="More annotation would still pay.", remedy=remedy)
    return finding(found=None, headline="It is not clear whether more annotation would pay.", remedy=_next_step(whole))


def _next_step(reader: System) -> str:
    is_weak = reader.exact_f1 < TOO_WEAK
    return "Train for longer, or from a stronger encoder." if is_weak else "Release more test examples."
