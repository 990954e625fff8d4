"""Selection in plain sentences: why an answer was dropped, and how the pool was chosen."""

from typing import Any

from ...core.recipe.select import SelectSettings
from ...core.wording import plural
from ...core.workspace import Workspace
from .score.weights import BUILT_IN, Refit

REASONS = {
    "superseded": "a later parse or import replaced it",
    "unknown_likes": "its page shows no count of likes (keep_unknown_likes)",
    "few_likes": "it has fewer than {min_likes} likes (min_likes)",
    "no_keyword": "its question has no keyword and fits no pattern (keywords, patterns)",
    "short_question": "its question has fewer than {min_question} characters (min_question)",
    "long_question": "its question has more than {max_question} characters (max_question)",
    "short_answer": "it has fewer than {min_context} characters (min_context)",
    "long_answer": "it has more than {max_context} characters (max_context)",
    "low_score": "its score is below {min_score:g} (min_score)",
    "other_language": "it is in another language (languages)",
    "few_spans": "its page gives it too few steps or headlines (min_spans)",
    "low_confidence": "the parser's confidence in its list is below {min_confidence:g} (min_confidence)",
    "exact_copy": "it repeats a preferred answer (copies)",
    "near_copy": "it nearly repeats a preferred answer (copies, copy_threshold)",
    "over_cap": "its question has {max_per_question} preferred answers (max_per_question)",
    "judged_no": "a language model found no answer of several parts in it (judge)",
    "over_budget": "it is not among the best {best:,} (best)",
}
"""Why selection drops an answer, with the settings in [select] that decide it."""


def last_settings(workspace: Workspace) -> SelectSettings:
    """Those of the latest selection, which the recipe may have left since."""
    return SelectSettings.model_validate(workspace.fact("select.basis")[2])


def why_dropped(workspace: Workspace, reason: str) -> str:
    sentence = REASONS.get(reason, "the parser could not read its text whole")
    return sentence.format(**last_settings(workspace).model_dump())


def shown_score(score: float) -> str:
    """Rounded down, so that a score just below the bar does not look equal to it."""
    return f"{int(score * 100 + 1e-9) / 100:.2f}"


def signed(cue: tuple[float, str]) -> str:
    return f"{cue[0]:+.1f} {cue[1]}"


def about_refit(refit: Refit) -> str:
    losses = f"log loss {refit.refitted_loss:.3f} against {refit.built_in_loss:.3f}"
    items = plural(refit.items, "annotated item")
    if refit.weights:
        return f"The score was refitted on {items}, since that did better in cross-validation ({losses})."
    return f"The built-in score stays: a refit on {items} did not do clearly better in cross-validation ({losses})."


def how_chosen(workspace: Workspace) -> list[str]:
    """How the latest selection chose its items, and what that favours. Empty if it had no answers to choose from."""
    account = workspace.fact("select.account", {})
    if not account.get("newest_answer"):
        return []
    settings = last_settings(workspace)
    favoured = {
        "popular answers": settings.min_likes,
        "questions with these wordings": settings.keywords or settings.patterns,
        "questions that plainly ask for several things, and answers that are written as lists": settings.scores,
        "pages with clear steps or headlines": settings.min_spans,
        "what that model finds easy": settings.judge,
    }
    biases = [bias for bias, present in favoured.items() if present]
    warning = f"So the pool is not a random sample of its sources. It favours {'; '.join(biases)}."
    return [*_filtered(settings), *_ranked(settings, account), *([warning] if biases else [])]


def _filtered(settings: SelectSettings) -> list[str]:
    limit = (
        f"{settings.min_context:,} to {settings.max_context:,}"
        if settings.max_context
        else f"{settings.min_context:,} or more"
    )
    unknown = " (or an unknown number)" if settings.keep_unknown_likes else ""
    needs = {
        f"at least {plural(settings.min_likes, 'like')}{unknown}": settings.min_likes,
        f"{limit} characters": settings.max_context or settings.min_context > 1,
        f"{settings.min_spans} or more steps or headlines on its page": settings.min_spans,
        f"a parser's confidence of at least {settings.min_confidence:g} in its list": settings.min_confidence,
    }
    sentences = []
    if needed := [need for need, wanted in needs.items() if wanted]:
        sentences.append(f"An answer had to have {' and '.join(needed)}.")
    if settings.languages:
        sentences.append(f"Its language, judged by script, had to be {' or '.join(settings.languages)}.")
    if settings.keywords:
        keywords = f"one of {len(settings.keywords)} keywords, such as" if len(settings.keywords) > 3 else "the keyword"
        pattern = ", or fit a pattern" if settings.patterns else ""
        sentences.append(f"The question had to hold {keywords} {' or '.join(settings.keywords[:3])}{pattern}.")
    elif settings.patterns:
        sentences.append("The question had to fit one of the recipe's patterns.")
    return sentences


def _ranked(settings: SelectSettings, account: dict[str, Any]) -> list[str]:
    sentences = []
    if settings.scores:
        bar = f", and needed at least {settings.min_score:g}" if settings.min_score else ""
        sentences.append(
            f"Each question and answer was scored from 0 to 1 for how likely they are to give a multi-span "
            f"example{bar}. The score weighs what the question asks for, whether the answer enumerates and is on "
            "topic, signs of spam, and likes."
        )
        if account["weights"] != BUILT_IN:
            sentences.append(
                f"Its weights were refitted on {plural(account['learned_from'], 'annotated item')} of this dataset. "
                "Items that were already with annotators stayed, whatever their new score."
            )
    best = "highest scored" if settings.scores else "best liked"
    copies = {"drop": "", "drop_within_question": " under one question"}
    if settings.copies in copies:
        sentences.append(f"Of answers that copy each other{copies[settings.copies]}, the {best} was kept.")
    if settings.max_per_question:
        sentences.append(f"At most {plural(settings.max_per_question, 'answer')}, the {best}, stayed for one question.")
    if settings.judge:
        judged = account["judged"]
        sentences.append(
            f"The language model {account['judge']} read {plural(sum(judged.values()), 'shortlisted answer')}. "
            f"It dropped {judged['no']:,} as having no answer of several parts, and could not tell for "
            f"{judged['unknown']:,}."
        )
    if settings.best:
        sentences.append(f"Only the best {settings.best:,} by score were kept, spread over questions and subjects.")
    return sentences
