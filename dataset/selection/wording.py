"""Selection in words: why an answer was dropped, how the pool was chosen, and what the score has learned."""

from ...core.output import plural
from ...core.recipe.select import SelectSettings
from ...core.workspace import Workspace
from .record import Refit, StoredSelection, latest_selection

KEPT = "kept"
NOT_SEEN = "not_seen"

ROWS = (
    *("threads", "answers", "likes", "keywords", "length", "score", "language", "structure"),
    *("copies", "check", "judge", "best"),
)
"""The funnel's rows whose names a user's own function must not take."""

REASONS = {
    "superseded": "a later parse or import replaced it",
    "unknown_likes": "its page shows no count of likes (keep_unknown_likes)",
    "few_likes": "it has fewer than {min_likes} likes (min_likes)",
    "no_keyword": "its question has no keyword and fits no pattern (keywords, patterns)",
    "short_question": "its question has fewer than {min_question} characters (min_question)",
    "long_question": "its question has more than {max_question} characters (max_question)",
    "short_answer": "it has fewer than {min_context} characters (min_context)",
    "long_answer": "it has more than {max_context} characters (max_context)",
    NOT_SEEN: "it came after your function last ran. Give that to `pipeline.select` again (own_filters, own_scores)",
    "low_score": "its score is below {min_score:g} (min_score)",
    "other_language": "it is in another language (languages)",
    "few_spans": "its page gives it too few steps or headlines (min_spans)",
    "low_confidence": "the parser's confidence in its list is below {min_confidence:g} (min_confidence)",
    "exact_copy": "it repeats a preferred answer (copies)",
    "near_copy": "it nearly repeats a preferred answer (copies, copy_threshold)",
    "spun_copy": "it rewords a preferred answer (spun_copies)",
    "checked_bad": "it was marked as bad in a check",
    "over_cap": "its question has {max_per_question} preferred answers (max_per_question)",
    "judged_no": "a language model found no answer of several parts in it (judge)",
    "over_budget": "the best {best:,} are taken, by answers that score at least as high (best)",
    "same_question": "its question has a better answer, which halves its claim to be among the best {best:,} (best)",
    "subject_full": "its subject has had its share of the best {best:,} (subject_share)",
}
"""Each reason to drop an answer in words, with the settings under [select] that decide it."""

OVER_BUDGET = ["over_budget", "same_question", "subject_full"]


def about_refit(refit: Refit) -> str:
    losses = f"log loss {refit.refitted_loss:.3f} against {refit.built_in_loss:.3f}"
    items = plural(refit.items, "checked or annotated item")
    if refit.weights:
        return f"The score was refitted on {items}, since that did better in cross-validation ({losses})."
    return (
        f"The score was calibrated on {items}. Its order stays, since new weights did not do clearly better in "
        f"cross-validation ({losses})."
    )


def how_chosen(workspace: Workspace) -> list[str]:
    """How the latest selection chose its items, and what that favours. Empty if it had no answers to choose from."""
    record = latest_selection(workspace)
    if record is None or not record.newest_answer:
        return []
    settings = record.basis.settings
    favoured = {
        "popular answers": settings.min_likes,
        "questions with these wordings": settings.keywords or settings.patterns,
        "questions that plainly ask for several things, and answers that are written as lists": settings.scores,
        "pages with clear steps or headlines": settings.min_spans,
        "what that model finds easy": settings.judge,
    }
    biases = [bias for bias, present in favoured.items() if present]
    warning = f"So the pool is not a random sample of its sources. It favours {'; '.join(biases)}."
    return [
        *_filtered(settings),
        *_ranked(record, workspace.recipe.recipe == "documents"),
        *([warning] if biases else []),
    ]


def _filtered(settings: SelectSettings) -> list[str]:
    limit = f"{settings.min_context:,} " + (f"to {settings.max_context:,}" if settings.max_context else "or more")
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
    if settings.own_filters:
        sentences.append(f"It also had to pass the makers' own filters: {', '.join(settings.own_filters)}.")
    return sentences


def _ranked(record: StoredSelection, is_retrieved: bool) -> list[str]:
    settings, sentences = record.basis.settings, []
    if settings.scores:
        bar = f", and needed at least {settings.min_score:g}" if settings.min_score else ""
        sentences.append(
            f"Each answer got a score, the probability that it answers its question in several parts{bar}. The score "
            "weighs what the question asks for, whether the answer is about it and has a list, and signs of "
            "boilerplate and advertising."
        )
        if settings.own_scores:
            sentences.append(f"The makers' own scores were added to it: {', '.join(settings.own_scores)}.")
        if record.learned_from:
            sentences.append(
                f"It had learned from {plural(record.learned_from, 'checked or annotated item')} of this dataset. "
                "Items that were already with annotators stayed, whatever their new score."
            )
    best = "highest scored" if settings.scores else "best matched" if is_retrieved else "best liked"
    if settings.copies != "keep":
        where = "" if settings.copies == "drop" else " under one question"
        sentences.append(f"Of answers that copy each other{where}, the {best} was kept.")
        if settings.spun_copies:
            sentences.append("An answer that rewords another with synonyms counted as a copy.")
    if bad := record.steps.get("check", {}).get("checked_bad"):
        sentences.append(f"A check of random items dropped {bad:,} as bad.")
    if settings.max_per_question:
        sentences.append(f"At most {plural(settings.max_per_question, 'answer')}, the {best}, stayed for one question.")
    if settings.judge:
        judged = record.judged
        sentences.append(
            f"The language model {record.basis.judge} read {plural(sum(judged.values()), 'shortlisted answer')}. "
            f"It dropped {judged['no']:,} as having no answer of several parts, and could not tell for "
            f"{judged['unknown']:,}."
        )
    if settings.best:
        sentences.append(f"Only the best {settings.best:,} by score were kept, spread over questions and subjects.")
    return sentences
