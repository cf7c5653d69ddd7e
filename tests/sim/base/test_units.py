from datetime import timedelta

import pytest

from sim.base.units import format_duration, parse_duration, parse_size


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90", 90), (1.5, 1.5), ("2h", 7200), ("1h30m", 5400), ("2 Days", 172_800), ("1.5 min", 90), ("1w", 604_800),
     ("36:00:01", 129_601), ("1-12:00:00", 129_600), ("1 day, 0:00:05", 86_405), (timedelta(minutes=2), 120)],
)  # fmt: skip
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["", "soon", "2 months", "1:30", "h", "2h3", "nan", True, "1,5h", "0:61:00"])
def test_not_durations(text):
    with pytest.raises(ValueError, match="write"):
        parse_duration(text)


@pytest.mark.parametrize(("text", "size"), [("100", 100), ("2kb", 2048), ("1.5G", 3 * 2**29), ("4 GiB", 2**32)])
def test_sizes(text, size):
    assert parse_size(text) == size


def test_format():
    assert [format_duration(s) for s in (0, 59, 600, 9000, 864_000)] == ["0 s", "59 s", "10 min", "2.5 h", "10 d"]
