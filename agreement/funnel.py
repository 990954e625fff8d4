"""What the gate did with an item. It loads no heavy library, so that `explain` starts at once."""

from ..core.store.item_state import item_state
from ..core.store.items import find_item
from ..core.store.verdicts import deciding_rule, enters_gate, find_decision, is_current
from ..core.workspace import Workspace

_CURES = {
    "annotator": "One more annotator may well make it pass.",
    "adjudicator": "One more annotator is unlikely to make it pass; an adjudicator can settle it.",
}


def story(workspace: Workspace, item_id: str) -> list[str]:
    decision, item = find_decision(workspace, item_id), find_item(workspace, item_id)
    if decision is None or item is None:
        return ["Gate: not measured yet. Run `build-dataset agreement`."] if enters_gate(workspace, item_id) else []
    threshold, wanted, *gate = workspace.fact("agreement.rule") or deciding_rule(workspace)
    score = f"trust {decision.trust:.3f}" if gate == ["trust"] else f"kappa {decision.kappa or 0:.4f}"
    reason = {
        "incomplete": f"fewer than {wanted} annotators' work counts",
        "rejected": "most annotators flagged the context",
        "unanswerable": "nobody marked anything",
        "pass": f"{score} is above {threshold:g}",
        "fail": f"{score} is not above {threshold:g}",
    }[decision.verdict]
    if item_state(workspace, item_id) not in ("low_kappa", "low_trust"):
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
