"""What a benchmark's scores say of the dataset. docs/reference/soundness.md gives each rule."""

from collections.abc import Sequence

from ...core.output import plural
from ...dataset.soundness import Finding
from .systems import Gap

MATTERS = 0.1
"""The share of a reader's score that must depend on the question."""
TOO_WEAK = 20
"""Below this exact F1, a reader that ignores the question may just not have learnt the task."""
TIE = 1
"""A gap that is known to within this many points is measured well enough, though it may be nothing."""
WORTH_HAVING = 2
"""Points that twice the training examples should add."""
_UNSEEN = 300
"""Models that agree on n examples can still differ by 300/n points (the rule of three), which no bootstrap shows."""


def question_finding(blind: Gap | None, swapped: Gap | None) -> Finding | None:
    """The no-question reader decides, if there is one: a reader may use a question that it has no need of."""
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
    if loss.low > 0 and loss.value >= MATTERS * score:
        found, headline, remedy = False, "The question matters.", ""
    elif score >= TOO_WEAK and loss.high < MATTERS * score:
        found, headline = True, "The question does not matter."
        remedy = (
            "Ask several questions of one passage, or use passages that hold more than one list. "
            "A larger reader may use the question more, so try one before you change the data."
        )
    else:
        found, headline = None, "It is not clear whether the question matters."
        remedy = "Train for longer, or from a stronger encoder." if score < TOO_WEAK else "Release more test examples."
    return Finding(
        name="question", found=found, headline=headline, evidence=" ".join(evidence), remedy=remedy, figures=figures
    )


def size_finding(neighbours: Sequence[Gap], examples: int) -> Finding | None:
    """`neighbours` has each model's gap to the next best."""
    if not neighbours:
        return None
    unclear = [gap for gap in neighbours if gap.size.low <= 0 and max(_margin(gap), _UNSEEN / examples) > TIE]
    shown = "; ".join(f"{gap.ahead.name} leads {gap.behind.name} by {gap.size}" for gap in unclear or neighbours)
    evidence = f"In exact F1 on {plural(examples, 'test example')}, {shown}."
    if not unclear:
        has_tie = any(gap.size.low <= 0 for gap in neighbours)
        return Finding(
            name="test_size",
            found=False,
            headline="The test set is large enough to compare these models.",
            evidence=evidence + f" A gap whose interval holds 0 is a tie, to within {TIE} point." * has_tie,
            figures={"examples": examples},
        )
    needed = max(_examples_needed(gap, examples) for gap in unclear)
    needed = int(float(f"{max(needed, 1.2 * examples):.2g}"))
    return Finding(
        name="test_size",
        found=True,
        headline="The test set is too small to tell these models apart.",
        evidence=evidence,
        remedy=f"Report them as tied, or release more test examples: such gaps take about {needed:,} or more.",
        figures={"examples": examples, "examples_needed": needed},
    )


def _examples_needed(gap: Gap, examples: int) -> float:
    """An interval narrows with the root of their number."""
    size = max(gap.size.value, TIE)
    return max(examples * (_margin(gap) / size) ** 2, _UNSEEN / size)


def _margin(gap: Gap) -> float:
    return (gap.size.high - gap.size.low) / 2


def curve_finding(model: str, points: Sequence[tuple[int, float]], last_doubling: Gap) -> Finding:
    """`points` has each number of training examples with its exact F1."""
    gain = last_doubling.size
    course = ", ".join(f"{score:.1f} from {size:,}" for size, score in points)
    evidence = f"{model} has an exact F1 of {course} training examples. The last doubling added {gain}."
    if gain.high < WORTH_HAVING and points[-1][1] >= TOO_WEAK:
        found, headline = False, "More annotation would not pay for this reader."
        remedy = "Spend the time on checking labels, or on harder passages."
    elif gain.low > 0:
        found, headline = True, "More annotation would still pay."
        remedy = "Annotate more. The next doubling will probably add a little less than the last."
    else:
        found, headline = None, "It is not clear whether more annotation would pay."
        remedy = (
            "Train for longer, or from a stronger encoder."
            if points[-1][1] < TOO_WEAK
            else "Release more test examples."
        )
    return Finding(
        name="more_annotation",
        found=found,
        headline=headline,
        evidence=evidence,
        remedy=remedy,
        figures=gain.figures("gain"),
    )
