import pytest

from spanmill.core.errors import BadRecord
from spanmill.core.records import Span, Thread, check_spans, item_id, stable_id


def test_offsets_count_code_points():
    assert Span.cut("😀我爱北京", 3, 5).text == "北京"


@pytest.mark.parametrize(("start", "end"), [(-1, 2), (2, 2), (3, 2), (0, 6), ("0", 2), (0, 1.0), (False, True)])
def test_offsets_outside_the_context_are_refused(start, end):
    with pytest.raises(BadRecord) as refusal:
        Span.cut("😀我爱北京", start, end)
    assert refusal.value.reason == "wrong_offset"


def test_a_span_whose_text_is_elsewhere_is_refused():
    with pytest.raises(BadRecord, match="says '北京' but the context has '爱北'"):
        check_spans("我爱北京", [Span(1, 3, "北京")])


def test_ids_never_change_because_workspaces_and_releases_hold_them():
    assert item_id("有哪些水果", "苹果和梨") == "9f831afcc902a746"
    assert Thread("有哪些水果", key="zhidao:1").id == "48a9ecd2780f6fb0"


def test_moving_text_between_parts_gives_another_id():
    assert stable_id("ab", "c") != stable_id("a", "bc")
