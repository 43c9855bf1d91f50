from datetime import time

import pytest

from memory.dates import read_moment


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("2026-04-01", "2026-04-01T12:00:00"),
        ("2026/04/01", "2026-04-01T12:00:00"),
        (" 1 apr 2026", "2026-04-01T12:00:00"),
        ("April 1, 2026 5pm", "2026-04-01T17:00:00"),
        ("1 Apr 2026 00:00", "2026-04-01T00:00:00"),
        ("25.04.2026", "2026-04-25T12:00:00"),
        ("4/25/2026 09:30 +02:00", "2026-04-25T09:30:00+02:00"),
        ("Wed, 01 Apr 2026 09:30:00 GMT", "2026-04-01T09:30:00+00:00"),
        ("2026-04-01t09:30:00z", "2026-04-01T09:30:00+00:00"),
    ],
)
def test_a_date_is_read_however_it_is_spelt(written, meant):
    assert read_moment(written, time(12)).isoformat() == meant


@pytest.mark.parametrize(
    "written", ["01/04/2026", "1 April", "May 2026", "25/04/26", "1 Apr 2026 9:00 CST", "soon", ""]
)
def test_a_date_that_could_mean_two_days_or_none_is_refused(written):
    with pytest.raises(ValueError, match="write it as"):
        read_moment(written)
