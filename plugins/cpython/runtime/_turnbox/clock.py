"""The turn's time zone, and sleeping."""

import calendar
import functools
import time

from arg_sdk._bodies.streams import Watch
from arg_sdk._host import call

#: Since 1972, clocks have been changed only at whole quarters of an hour.
QUARTER = 15 * 60
REGULAR_SINCE = 65_000_000

#: The C library is given each name for good, so each is kept.
zones: dict[tuple[int, bool, bytes], tuple[int, bool, bytes]] = {}


def offset_at(seconds: int) -> int:
    return int(call("zoneOffset", None, seconds * 1000.0)) // 1000


@functools.cache
def seasons(year: int) -> list[tuple[int, str]]:
    """The offset and the name of a year's standard time, and then of its summer time."""
    times = [calendar.timegm((year, month, 1, 0, 0, 0)) for month in (1, 7)]
    return sorted((offset_at(at), call("zoneNames", None, at * 1000.0)[1]) for at in times)


@functools.lru_cache(4096)
def look_up(seconds: int) -> tuple[int, bool, bytes]:
    offset = offset_at(seconds)
    standard, summer = seasons(min(max(time.gmtime(seconds).tm_year, 1), 9999))
    name = {standard[0]: standard[1], summer[0]: summer[1]}.get(offset)
    name = name or call("zoneNames", None, seconds * 1000.0)[1]
    zone = (offset, offset > standard[0], name.encode())
    return zones.setdefault(zone, zone)


def zone_at(seconds: int) -> tuple[int, bool, bytes]:
    """The offset from UTC, whether it is summer time, and the abbreviation."""
    return look_up(seconds - seconds % QUARTER if seconds > REGULAR_SINCE else seconds)


def zone_constant(name: str) -> object:
    """The snapshot cannot have these, so each is found when it is first used."""
    if name not in ("altzone", "daylight", "timezone", "tzname"):
        raise AttributeError(f"module 'time' has no attribute '{name}'")
    (standard, standard_name), (summer, summer_name) = seasons(time.gmtime().tm_year)
    vars(time).update(
        timezone=-standard,
        altzone=-summer,
        daylight=int(summer != standard),
        tzname=(standard_name, summer_name),
    )
    return vars(time)[name]


plain_sleep = time.sleep


def sleep(seconds: float, /) -> None:
    """Waits. Watches are polled meanwhile."""
    if not Watch.live:
        return plain_sleep(seconds)
    end = time.monotonic() + seconds
    while True:
        for watch in list(Watch.live):
            watch.poll()
        if (left := end - time.monotonic()) <= 0:
            return
        plain_sleep(min([left, *(watch.interval for watch in Watch.live)]))


def install() -> None:
    for name in ("altzone", "daylight", "timezone", "tzname"):
        delattr(time, name)
    vars(time).update(__getattr__=zone_constant, sleep=sleep)
