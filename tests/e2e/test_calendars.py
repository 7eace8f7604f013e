"""Calendars against cronsim, which follows Debian's cron and shares no code with statehive."""

import json
import sys
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from harness import BIN, ROOT, run

# Among them are zones that change at midnight, by half an hour and around Ramadan.
ZONES = [
    "Europe/Berlin",
    "Europe/Dublin",
    "America/New_York",
    "America/Santiago",
    "America/Havana",
    "America/St_Johns",
    "Africa/Casablanca",
    "Asia/Kathmandu",
    "Australia/Lord_Howe",
    "Pacific/Chatham",
]
SCHEDULES = [
    "0 2 * * *",
    "30 0-3 * * sun",
    "15,45 1,2,23 * * sat,sun",
    "0 0 * * *",
    "*/20 0-3 * mar,apr,sep-nov 0",
    "5 */7 1 * *",
    "0 9 13 * fri",
    "0 12 */10 * 1-5",
    "59 23 29 2 *",
]
START = datetime(2026, 1, 1, tzinfo=UTC)
END = datetime(2036, 1, 1, tzinfo=UTC)


@pytest.fixture(scope="module")
def cronsim():
    folders = list(ROOT.glob(".tools/conda/lib/python*/site-packages/cronsim"))
    if not folders:
        pytest.skip("cronsim is missing; run scripts/install-tools")
    sys.path.append(str(folders[0].parent))
    yield __import__("cronsim")
    sys.path.pop()


def expected(cronsim, schedule, zone):
    times = []
    for time in cronsim.CronSim(schedule, START.astimezone(ZoneInfo(zone))):
        if time.timestamp() > END.timestamp():
            return times
        times.append(int(time.timestamp()))
    raise AssertionError(f"{schedule} ends")


@pytest.mark.parametrize("zone", ZONES)
def test_ten_years_agree_with_cronsim(cronsim, tmp_path, zone):
    at = {schedule: {"do": f"emit('{schedule}', event.data)"} for schedule in SCHEDULES}
    file = tmp_path / "calendar.json"
    file.write_text(json.dumps({"timezone": zone, "at": at}))
    command = [BIN / "statehive", "run", file, "--json", "--start-time", START.isoformat()]
    output = run(*command, stdin=f"advance {END.isoformat()}\n").stdout
    fired = {schedule: [] for schedule in SCHEDULES}
    for change in json.loads(output.splitlines()[1])["changes"]:
        (action,) = change["actions"]
        time = datetime.fromisoformat(change["changeTime"])
        assert time == datetime.fromtimestamp(0, UTC) + timedelta(
            milliseconds=action["params"]["time"]
        )
        fired[action["name"]].append(int(time.timestamp()))
    for schedule in SCHEDULES:
        times = expected(cronsim, schedule, zone)
        if (zone, schedule) == ("Australia/Lord_Howe", "5 */7 1 * *"):
            # cronsim steps by whole hours, and so passes over 07:05 after a change of half an hour.
            for year in [2028, 2034]:
                times.append(int(datetime(year, 10, 1, 7, 5, tzinfo=ZoneInfo(zone)).timestamp()))
            for year in [2029, 2035]:
                times.append(int(datetime(year, 4, 1, 7, 5, tzinfo=ZoneInfo(zone)).timestamp()))
        assert fired[schedule] == sorted(times), schedule
