"""A line of output, and the three formats and two places in which it can be written."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from itertools import pairwise
from typing import Any

import msgspec

RANKS = {"debug": 0, "info": 1, "warn": 2, "error": 3, "print": 4, "none": 5}
OLD_LOGS_KEPT = 5
# dbt's events that Plait sends, with their codes.
EVENT_CODES = {
    "MainReportVersion": "A001",
    "SQLQuery": "E016",
    "JinjaLogInfo": "I062",
    "JinjaLogDebug": "I063",
    "LogTestResult": "Q007",
    "LogStartLine": "Q011",
    "LogModelResult": "Q012",
    "LogSnapshotResult": "Q015",
    "LogSeedResult": "Q016",
    "LogFreshnessResult": "Q018",
    "LogNodeNoOpResult": "Q019",
    "NodeStart": "Q024",
    "NodeFinished": "Q025",
    "ConcurrencyLine": "Q027",
    "LogHookStartLine": "Q032",
    "LogHookEndLine": "Q033",
    "SkippingDetails": "Q034",
    "CommandCompleted": "Q039",
    "ShowNode": "Q041",
    "CompiledNode": "Q042",
    "LogFunctionResult": "Q047",
    "FoundStats": "W006",
    "MainEncounteredError": "Z002",
    "RunResultWarning": "Z021",
    "RunResultFailure": "Z022",
    "StatsLine": "Z023",
    "RunResultError": "Z024",
    "EndOfRunSummary": "Z030",
    "Note": "Z050",
    "PrintEvent": "Z052",
}
JSON = msgspec.json.Encoder(enc_hook=str, decimal_format="number")


def spelt(value: Any) -> Any:
    """JSON has no number for NaN or infinity."""
    return str(number) if isinstance(value, float | Decimal) and not (number := Decimal(value)).is_finite() else value


class Line(msgspec.Struct, gc=False):
    text: str
    level: str = "info"
    event: str = "Note"
    data: Callable[[], dict[str, Any]] | None = None  # Only JSON needs it.
    coloured: str = ""
    json_only: bool = False

    def formatted(self, form: str, invocation_id: str) -> str:
        if form not in ("json", "debug"):
            return self.text
        now, thread = datetime.now(UTC), threading.current_thread().name
        level = "info" if self.level == "print" else self.level
        if form == "debug":
            return f"{now.isoformat(timespec='microseconds')[11:26]} [{level:5}] [{thread}]: {self.text}"
        info = {
            "category": "",
            "code": EVENT_CODES[self.event],
            "extra": {},
            "invocation_id": invocation_id,
            "level": level,
            "msg": self.text,
            "name": self.event,
            "pid": os.getpid(),
            "thread": thread,
            "ts": now.strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
        }
        return JSON.encode({"data": self.data() if self.data else {"msg": self.text}, "info": info}).decode()


class LogFile:
    """Unbuffered, so that it shows the statement that is running. A log that cannot be written stops no run."""

    def __init__(self, folder: str, max_bytes: int) -> None:
        self.path = os.path.join(folder, "dbt.log")
        self._max_bytes = max_bytes
        os.makedirs(folder, exist_ok=True)
        self._open()

    def write(self, text: str) -> None:
        with suppress(OSError, ValueError):
            if 0 < self._max_bytes < self._size:
                self._rotate()
            self._size += self._file.write(f"{text}\n".encode(errors="backslashreplace"))

    def close(self) -> None:
        self._file.close()

    def _open(self) -> None:
        self._file = open(self.path, "ab", buffering=0)  # noqa: SIM115
        self._size = self._file.tell()

    def _rotate(self) -> None:
        self.close()
        names = [self.path, *(f"{self.path}.{number}" for number in range(1, OLD_LOGS_KEPT + 1))]
        for newer, older in reversed(list(pairwise(names))):
            with suppress(FileNotFoundError):
                os.replace(newer, older)
        self._open()
