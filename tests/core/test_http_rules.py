from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from spanmill.core.http_rules import retry_after


@pytest.mark.parametrize("header", ["", "soon", "-3", "nan", "inf", "Wed, 21 Oct 2015 07:28:00 GMT"])
def test_a_header_that_names_no_time_to_come_asks_for_no_pause(header):
    assert retry_after(header) == 0


def test_a_pause_is_a_number_or_a_date():
    in_an_hour = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
    assert retry_after(" 1.5 ") == 1.5 and 3000 < retry_after(in_an_hour) <= 3600
