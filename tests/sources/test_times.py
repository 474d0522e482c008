from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from topicstorm import UsageError
from topicstorm.sources.times import parse_time

TIME = 1_424_777_700_000  # 2015-02-24 11:35 UTC


def dated(*times):
    return "date\ttext\n" + "".join(f"{time}\tThe river is rising\n" for time in times)


@pytest.mark.parametrize(
    "spelling",
    [
        "2015-02-24T11:35:00Z",
        "2015-02-24 11:35",
        "2015-02-24 03:35:00 -0800",
        "2015/02/24 12:35:00+01:00",
        "Tue Feb 24 11:35:00 +0000 2015",
        "Tue Feb 24 03:35:00 PST 2015",
        "Tue, 24 Feb 2015 11:35:00 GMT",
        "February 24th, 2015 at 11:35 AM",
        "24-Feb-15 11:35",
        "2/24/15 11:35",
        "24.02.2015 11:35",
        "20150224113500",
        "1424777700",
        "1424777700000",
        "1424777700000000",
        "42059.4826388889",
    ],
)
def test_spellings(read, spelling):
    assert read(dated(spelling)).column("time") == [TIME]


def test_a_tweet_id_gives_the_time(read):
    id = (TIME - 1_288_834_974_657) << 22 | 12345
    assert read(f"tweet_id,text\n{id},The river is rising\n").column("time") == [TIME]


def test_a_zone_applies_only_to_times_that_name_none(read):
    found = read(dated("2015-02-24 12:35", "2015-02-24T11:35:00Z"), timezone="Europe/Paris")
    assert found.column("time") == [TIME, TIME]


def test_day_and_month_are_never_swapped_silently(read):
    february, january = (int(datetime(2015, *day, tzinfo=UTC).timestamp()) * 1000 for day in [(2, 1), (1, 2)])
    assert read(dated("01/02/2015", "24/02/2015")).column("time")[0] == february
    assert read(dated("01/02/2015", "02/24/2015")).column("time")[0] == january
    assert read(dated("01/02/2015"), date_order="dmy").column("time") == [february]
    for times in (["01/02/2015"], ["24/02/2015", "02/24/2015"]):
        with pytest.raises(UsageError, match="--date-order"):
            read(dated(*times))


@given(
    st.datetimes(datetime(1980, 1, 1), datetime(2060, 1, 1), timezones=st.just(UTC)),
    st.sampled_from(["%FT%TZ", "%F %T", "%a %b %d %T %z %Y", "%d %B %Y, %I:%M:%S %p"]),
)
def test_a_time_reads_back(moment, spelling):
    assert parse_time(moment.strftime(spelling)) == int(moment.timestamp()) * 1000
