"""What the gate did with an item. It loads no heavy library, so that `explain` starts at once."""

from ..core.store.item_state import FAILED, item_state
from ..core.store.items import find_item
from ..core.store.verdicts import enters_gate, find_decision, gate_summary, is_current
from ..core.workspace import Workspace

_CURES = {
    "annotator": "One more annotator may well make it pass.",
    "adjudicator": "One more annotator is unlikely to make it pass; an adjudicator can settle it.",
}


def story(workspace: Workspace, item_id: str) -> list[str]:
    decision, item = find_decision(workspace, item_id), find_item(workspace, item_id)
    if decision is None or item is None:
        return ["Gate: not measured yet. Run `build-dataset agreement`."] if enters_gate(workspace, item_id) else []
    summary, recipe = gate_summary(workspace), workspace.recipe
    settings = summary["settings"] if summary else recipe.agreement.model_dump()
    wanted, threshold = settings.get("annotators_per_item", recipe.annotate.annotators_per_item), settings["threshold"]
    by_kappa = settings.get("gate", "kappa") == "kappa"
    score, bar = f"kappa {decision.kappa or 0:.4f}" if by_kappa else f"trust {decision.trust:.3f}", f"{threshold:g}"
    if summary and summary["trust_bar"] is not None:
        bar = f"{summary['trust_bar']:g}, the bar for an exact F1 of {threshold:g}"
    or_gold = ", or the quality gate waits for gold" if summary and summary["gold_needed"] else ""
    reason = {
        "incomplete": f"fewer than {wanted} annotators' work counts{or_gold}",
        "too_large": "it has too many annotators or spans to compare",
        "rejected": "most annotators flagged the context",
        "unanswerable": "nobody marked anything",
        "pass": f"{score} is above {bar}",
        "fail": f"{score} is not above {bar}",
    }[decision.verdict]
    if item_state(workspace, item_id) not in FAILED:
        decision = decision._replace(cure=None, rescuable=False)
    lines = [f"Gate: {decision.verdict}, as {reason}. {_CURES.get(decision.cure or '', '')}".rstrip()]
    if decision.trust:  # Not without spans, nor in verdicts that an earlier version stored.
        rescue = " That is enough for `release --rescue` to add it to train." if decision.rescuable else ""
        lines.append(f"Trust: {decision.trust:.2f}, the expected F1 against a further annotator.{rescue}")
    for (start, end), confidence in zip(decision.spans, decision.confidences, strict=True):
        lines.append(f"Merged span {start}-{end}, confidence {confidence:.2f}: {item.context[start:end]}")
    if not is_current(workspace):
        lines.append("Annotations or settings have changed since. Run `build-dataset agreement`.")
    return lines
