"""What people submitted on a Label Studio task, and which of it is valid. Imports and pulls share these rules."""

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from ...core.errors import BadRecord
from ...core.fields import JsonObject, as_moment, as_objects, as_seconds
from ...core.offsets import Claim, place_marks
from ...core.records import Annotation, SetAside
from ...core.text import comparable

NO_ANSWER, BAD_CONTEXT = "no_answer", "bad_context"
_FLAGS = {
    **dict.fromkeys(("noanswer", "unanswerable", "无答案", "没有答案"), NO_ANSWER),
    **dict.fromkeys(("badcontext", "上下文有误"), BAD_CONTEXT),
}
_CONTROLS = frozenset({"rating", "choices", "number", "taxonomy", "datetime"})


def as_flag(choice: Any) -> str | None:
    return _FLAGS.get(comparable(choice)) if isinstance(choice, str) and len(choice) < 30 else None


def region(start: Any, end: Any, label: Any, text: Any = None) -> JsonObject:
    """A span in the form of one of a submission's results."""
    return {"value": {"start": start, "end": end, "text": text, "labels": [] if label is None else [str(label)]}}


@dataclass(frozen=True, slots=True)
class Submission:
    """One entry of a task's `annotations`."""

    entry: dict[str, Any]

    @property
    def author(self) -> str | None:
        """The author's email address where the export gives it, and otherwise `user-ID`."""
        user = self.entry.get("completed_by")
        user = user.get("email") or user.get("id") if isinstance(user, dict) else user
        is_id = type(user) is int or (type(user) is float and user.is_integer())  # A data frame writes 2 as 2.0.
        return f"user-{int(user or 0)}" if is_id else user if isinstance(user, str) and user else None

    def account(self, role: str = "completed_by") -> Any:
        """The server's user id in the field `role`: by default the author's."""
        user = self.entry.get(role)
        return user.get("id") if isinstance(user, dict) else user

    def follows_another(self, submissions: Iterable["Submission"]) -> bool:
        """Whether another person had annotated the task before this submission."""
        earlier = (other for other in submissions if other.entry["id"] < self.entry["id"] and not other.is_skip)
        return any(other.account() != self.account() for other in earlier)

    @property
    def made_at(self) -> str | None:
        return as_moment(self.entry.get("updated_at") or self.entry.get("created_at"))

    @property
    def results(self) -> list[dict[str, Any]]:
        """Spans and choices, without relations, which have no value."""
        results = as_objects("result", self.entry.get("result"))
        return [result for result in results if isinstance(result.get("value"), dict)]

    @property
    def regions(self) -> list[dict[str, Any]]:
        """The spans. A note or a rating on a span repeats its offsets, and is left out."""
        values = (result["value"] for result in self.results if "start" in result["value"])
        return [value for value in values if _CONTROLS.isdisjoint(value) and not isinstance(value.get("text"), list)]

    @property
    def claims(self) -> list[Claim]:
        claims = list(map(Claim.of, self.regions))
        if any(claim.start is None or claim.end is None for claim in claims):
            raise BadRecord("wrong_offset", "a span lacks its start or its end; export the project again")
        return claims

    @property
    def choices(self) -> list[Any]:
        lists = (result["value"].get("choices") for result in self.results)
        return [choice for choices in lists if isinstance(choices, list) for choice in choices]

    @property
    def is_skip(self) -> bool:
        return bool(self.entry.get("was_cancelled"))

    @property
    def is_ground_truth(self) -> bool:
        return bool(self.entry.get("ground_truth"))

    def fitting_edges(self, text: object) -> int:
        """A score for how well the spans fit this text: the number of their starts and ends that cut no word."""
        if not isinstance(text, str):
            return 0
        count = 0
        with suppress(BadRecord):
            for start, end, quoted, *_ in self.claims:
                if end is not None and 0 <= end <= len(text) and quoted in (None, text[start:end]):
                    pairs = (text[max(edge - 1, 0) : edge + 1] for edge in (start or 0, end))
                    count += sum(not (len(pair) == 2 and pair.isascii() and pair.isalnum()) for pair in pairs)
        return count

    def check_authorship(self) -> str:
        """Return the author. Raises `BadRecord` unless this is one person's own, accepted work."""
        author = self.author
        if author is None:
            raise BadRecord("no_annotator", "its annotator's account was deleted; have the item annotated again")
        if self.entry.get("last_action") == "rejected":
            raise BadRecord("rejected", "a reviewer rejected it; have its author correct it, and export again")
        if self.account("updated_by") not in (None, self.account(), author):
            raise BadRecord("cross_edited", "someone other than its author edited it; have the item annotated again")
        if self.is_ground_truth:
            raise BadRecord("ground_truth", "it is a reference, not an annotator's work; import it as gold instead")
        return author

    def annotation(self, context: str, counting: str | None = None, *, crlf_as_one: bool = False) -> Annotation:
        """The submission as an `Annotation`, checked against the context that its author saw."""
        regions, flags = self.regions, set(map(as_flag, self.choices))
        if self.is_skip:
            raise BadRecord("spans_on_skip", "it was skipped but holds spans; have the item annotated again")
        author = self.check_authorship()
        on_spans = [result for result in self.results if "start" in result["value"]]
        were_given = all(result.get("origin") == "prediction" or result.get("readonly") for result in on_spans)
        if (were_given or not regions) and any("rating" in result["value"] for result in on_spans):
            raise BadRecord("ratings", "it rates spans that were given to it; export a project that marks spans")
        if not regions and flags <= {None} and self.results:
            raise BadRecord("not_spans", "it holds neither spans nor a flag; export a project that marks spans")
        if regions and NO_ANSWER in flags:
            raise BadRecord("no_answer_with_spans", 'it says "no answer" and has spans; ask for one or the other')
        spans = place_marks(context, self.claims, counting, crlf_as_one=crlf_as_one)
        seconds, prefilled = as_seconds(self.entry.get("lead_time")), bool(self.entry.get("parent_prediction"))
        flag = BAD_CONTEXT if BAD_CONTEXT in flags else None
        kind = "model" if self.entry.get("kind") == "model" else "person"
        return Annotation(author, () if flag else spans, flag, seconds, self.made_at, prefilled, kind)

    def set_aside(self, source: str, task: str, fault: BadRecord) -> SetAside:
        place = f"{task}, annotation {self.entry['id']}" if "id" in self.entry else task
        content = json.dumps(self.entry.get("result"), ensure_ascii=False)
        return SetAside(source, place, fault.reason, str(fault), content, annotator=self.author or "")


@dataclass
class Sifted:
    """A task's submissions, sorted into valid ones, skips and refused ones."""

    sound: list[tuple[Submission, Annotation]] = field(default_factory=list)
    skips: list[Submission] = field(default_factory=list)
    refused: list[tuple[Submission, BadRecord]] = field(default_factory=list)


def sift(
    submissions: Iterable[Submission], context: str, counting: str | None = None, *, crlf_as_one: bool = False
) -> Sifted:
    """Check a task's submissions. Only each person's newest valid one counts."""
    sifted, authors = Sifted(), set()
    for submission in sorted(submissions, key=lambda submission: submission.made_at or "")[::-1]:
        try:
            if submission.is_skip and not submission.regions:
                sifted.skips.append(submission)
                continue
            annotation = submission.annotation(context, counting, crlf_as_one=crlf_as_one)
            if annotation.annotator in authors:
                raise BadRecord("duplicate", "its author submitted this item again; the newer one counts")
        except BadRecord as fault:
            sifted.refused.append((submission, fault))
        else:
            authors.add(annotation.annotator)
            sifted.sound.append((submission, annotation))
    return sifted
