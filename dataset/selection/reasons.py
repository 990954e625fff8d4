"""The rows of selection's funnel, and why each drops an answer."""

KEPT = "kept"
NOT_SEEN = "not_seen"

ROWS = (
    *("threads", "answers", "likes", "keywords", "length", "score", "language", "structure"),
    *("copies", "check", "judge", "best"),
)
"""Those whose name a user's own function could take."""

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
"""With the settings in [select] that decide it."""

OVER_BUDGET = ["over_budget", "same_question", "subject_full"]
