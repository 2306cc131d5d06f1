"""The options `--time-zone` and `--days-off`, and the calendar that they describe."""

import re
import warnings
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import lru_cache

from pdfa_spark.core.errors import InputError
from pdfa_spark.core.zones import check_zone
from pdfa_spark.inputs.options import Options
from pdfa_spark.model.reading import TURNED_OFF, Reading
from pdfa_spark.traces.calendar import Calendar

_WEEK = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_HOLIDAY_YEARS = range(1970, 2101)
_EXAMPLE = "Give weekdays, country codes and dates, such as sat,sun,NL,US-CA,2027-12-24..2027-12-31."


def with_clock(reading: Reading, options: Options, earlier: Reading | None) -> Reading:
    """Set the zone and the days off of `reading`: those of the options, or else of the `earlier` model."""
    remembered = earlier or Reading()
    zone, days_off = options.time_zone or remembered.time_zone, remembered.days_off
    zone = None if zone is None or str(zone).lower() == "none" else str(zone)
    if zone:
        check_zone(zone)
    if options.days_off:
        given = options.days_off if isinstance(options.days_off, list | tuple | set) else [options.days_off]
        entries = (entry.strip() for each in given for entry in str(each).split(","))
        days_off = tuple(dict.fromkeys(filter(None, entries)))
        days_off = () if tuple(map(str.lower, days_off)) == TURNED_OFF else days_off
    calendar_of(days_off, zone)  # refuses what it cannot read
    return replace(reading, time_zone=zone, days_off=days_off)


def weekdays_off(reading: Reading) -> frozenset[int]:
    """A further holiday changes no usual wait, but another day of the week changes many."""
    return calendar_of(reading.days_off, reading.time_zone).weekdays


@lru_cache(8)
def calendar_of(days_off: tuple[str, ...], zone: str | None) -> Calendar:
    weekdays, dates = set(), set()
    for entry in days_off:
        named = [number for number, name in enumerate(_WEEK) if name.startswith(entry.lower())]
        if named and len(entry) >= 3:
            weekdays.add(named[0])
        elif entry[0].isdigit():
            dates.update(_dates(entry))
        elif named and not entry.isupper():  # "sa" and "fr" are countries too
            raise InputError(f'--days-off cannot hold "{entry}": a weekday has three letters. {_EXAMPLE}')
        else:
            dates.update(_public_holidays(entry))
    if len(weekdays) == len(_WEEK):
        raise InputError(
            "--days-off names every day of the week, so no time would ever pass. Leave out the working days."
        )
    return Calendar(frozenset(weekdays), frozenset(dates), zone)


def _dates(entry: str) -> list[date]:
    """Parse a date, or a range with both its ends."""
    if found := re.fullmatch(r"(\d{4}-\d\d-\d\d)(?:\.\.(\d{4}-\d\d-\d\d))?", entry):
        with suppress(ValueError):
            first, last = (date.fromisoformat(text or found[1]).toordinal() for text in found.groups())
            if first <= last:
                return list(map(date.fromordinal, range(first, last + 1)))
    raise InputError(f'--days-off cannot hold "{entry}": it is no date, and no range of dates. {_EXAMPLE}')


def _public_holidays(code: str) -> list[date]:
    """List the holidays of a country, or of one of its regions."""
    import holidays

    country, _, region = code.partition("-")
    regions = holidays.list_supported_countries().get(country.upper())
    if regions is None:
        raise InputError(f'--days-off cannot hold "{code}": it is no weekday or country code. {_EXAMPLE}')
    known = {each.upper(): each for each in regions}
    if region and region.upper() not in known:
        raise InputError(
            f'--days-off cannot hold "{code}". The regions of {country} are: {", ".join(regions) or "none"}.'
        )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of years for which a lunar holiday is not known
        return list(holidays.country_holidays(country.upper(), known.get(region.upper()), _HOLIDAY_YEARS))
