"""Parse many files quickly: in batches, which forked workers share.

A parser is a generator, and the files of a batch go through each of its stages together. The processor then runs the
same code many times in a row, which takes a sixth less time than finishing one file after another.
"""

from collections.abc import Iterator
from itertools import accumulate, groupby

import msgspec

from plait.context.events import Message
from plait.context.session import Session
from plait.diagnostics import Diagnostic, Place, PlaitError, default_place, half_a_character
from plait.parse.caching.packing import Packed, Packer
from plait.parse.job import Parse, Stages
from plait.parse.unit import Unit
from plait.parse.workers import Workers
from plait.project.discovery import File
from plait.templating.guards.watchdog import watchdog

# Work is counted in small files. A larger one counts for more, except a seed, whose text is not parsed.
BYTES_IN_A_SMALL_FILE = 2000
WORK_WORTH_A_PROCESS = 60
MOST_WORK_IN_A_BATCH = 32
BATCHES_WANTED = 64  # So that the processes end together.


class Parsed(msgspec.Struct):
    file: File
    unit: Unit  # A broken file's is as far as it got.
    packed: Packed | None = None
    errors: list[Diagnostic] = []


class _Report(msgspec.Struct, array_like=True):
    """What a worker sends back for a batch."""

    packed: list[memoryview] = []  # If a file failed, one is missing, and the batch is parsed again for its errors.
    messages: list[Message] = []
    refusal: list[Diagnostic] = []  # A limit was passed, which would take long to find again.


def parse_files(
    session: Session, files: list[File], parse: Parse, packer: Packer, workers: Workers
) -> Iterator[Parsed]:
    """Broken files and logged messages come in the order of the files."""
    ends = list(accumulate([1 + (file.kind != "seed") * file.size // BYTES_IN_A_SMALL_FILE for file in files]))
    size = min(1 + ends[-1] // BATCHES_WANTED, MOST_WORK_IN_A_BATCH)
    grouped = groupby(zip(files, ends, strict=True), lambda pair: (pair[1] - 1) // size)
    batches = [[file for file, _ in group] for _, group in grouped]

    def report_on(index: int) -> bytes:
        report = _Report()
        try:
            with session.output.redirected(report.messages.append):  # type: ignore[arg-type]
                parsed = _batch(session, batches[index], parse, packer)
            report.packed = [memoryview(each.packed) for each in parsed if each.packed]
        except PlaitError as fault:
            report.refusal = fault.diagnostics
        return msgspec.msgpack.encode(report)

    workers.start(min(ends[-1] // WORK_WORTH_A_PROCESS, len(batches)) - 1, len(batches), report_on)
    reported: dict[int, list[Message]] = {}
    for position, batch in enumerate(batches):
        for index, content in workers.results():
            report = msgspec.msgpack.decode(content, type=_Report)
            if report.refusal:
                raise PlaitError(*report.refusal)
            units = [unit for packed in report.packed if (unit := packer.unpack(packed))] if index >= position else []
            if len(units) == len(batches[index]):
                reported[index] = report.messages
                yield from map(Parsed, batches[index], units, report.packed)
        if position in reported:
            for message in reported.pop(position):
                session.output.emit(message)
        else:
            yield from _batch(session, batch, parse, packer)
    workers.stop()


def _batch(session: Session, files: list[File], parse: Parse, packer: Packer) -> list[Parsed]:
    batch = [Parsed(file, Unit(file.stamp)) for file in files]
    unfinished = [(each, parse(each.file, each.unit)) for each in batch]
    try:
        with watchdog():
            while unfinished:
                unfinished = [(each, stages) for each, stages in unfinished if _advance(session, each, stages)]
    finally:
        session.output.hold_warnings(None)
    for each in batch:
        try:
            each.packed = None if each.errors else packer.pack(each.unit)
        except UnicodeEncodeError as problem:  # No artifact could hold it either, and only here is its file known.
            each.errors = [half_a_character(problem, Place(each.file.shown))]
    return batch


def _advance(session: Session, parsed: Parsed, stages: Stages) -> bool:
    """Whether there are more stages."""
    session.output.hold_warnings(parsed.unit.warnings)
    try:
        return next(stages, False) is None
    except PlaitError as fault:
        placed = default_place(fault, Place(parsed.file.shown))
        if any(each.code == "template-limit" for each in placed.diagnostics):
            raise placed from None  # Every other caller of an endless macro would take as long to fail.
        parsed.errors = placed.diagnostics
        return False
