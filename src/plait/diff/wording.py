"""A diff in words and cells, which the terminal, Markdown and the page each lay out in their own way."""

from collections import Counter
from decimal import Decimal

from msgspec import Struct

from plait.diagnostics.text import percent, shared_start
from plait.diff.report import Column, Diff, Example, Model

LONGEST_VALUE, LONGEST_ROW = 60, 100
_STATUSES = ("changed", "added", "removed", "unknown", "equal", "unaffected")


class Grid(Struct):
    headings: list[str]
    rows: list[list[str]]
    numeric: list[bool]


class Section(Struct):
    """One model. All of it is plain text."""

    name: str
    status: str
    summary: str
    notes: list[str]
    columns: Grid
    examples: Grid


def title(diff: Diff) -> str:
    return f"{diff.new[0].upper() if diff.new.startswith('the ') else diff.new[0]}{diff.new[1:]} against {diff.old}"


def verdict(diff: Diff) -> str:
    counts = Counter[str](model.status for model in diff.models)
    listed = ", ".join(f"{counts[status]} {status}" for status in _STATUSES if counts[status])
    if not diff.is_equal:
        return f"{listed}."
    apart = sum(column.set_apart is not None for model in diff.models for column in model.columns)
    empty = sum(model.new_rows == 0 for model in diff.models)
    heading = f"No change, with {_counted(apart, 'column')} set apart" if apart else "No change"
    return f"{heading}: {listed or 'nothing is reached'}{f', {empty} without rows' if empty else ''}."


def section(model: Model, *, with_examples: bool) -> Section:
    columns = [_column(column) for column in model.columns if _is_worth_a_line(model, column)]
    examples = [row for example in model.examples if with_examples for row in _example(model, example)]
    return Section(
        model.name,
        model.status,
        _summary(model),
        _notes(model, with_examples),
        _grid(["column", "type", ">changed", ">share", ">old sum", ">new sum", ">shift"], columns),
        _grid(["example", "key", "column", "old", "new", "row"], examples),
    )


def _grid(headings: list[str], rows: list[list[str]]) -> Grid:
    """A heading that starts with > stands over numbers. A column with nothing in it is left out."""
    kept = [at for at in range(len(headings)) if any(row[at] for row in rows)]
    return Grid(
        [headings[at].removeprefix(">") for at in kept],
        [[row[at] for at in kept] for row in rows],
        [headings[at].startswith(">") for at in kept],
    )


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _summary(model: Model) -> str:
    causes = f"its {' and '.join(model.causes)} changed" if model.causes else ""
    if model.old_rows is None or model.new_rows is None:
        return causes if model.new_rows is None else _counted(model.new_rows, "row")
    rows = _counted(model.new_rows, "row")
    rows = rows if model.old_rows == model.new_rows else f"{model.old_rows:,} -> {rows}"
    counts = {"changed": model.rows_changed, "added": model.rows_added, "removed": model.rows_removed}
    if model.rows_differ:
        rows += ": " + ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
    return "; ".join(filter(None, (rows, f"key {', '.join(model.key)}" if model.key else "no key", causes)))


def _notes(model: Model, with_examples: bool) -> list[str]:
    groups = {
        "Set apart, as they differ between two runs of the same code": [
            column.name for column in model.columns if column.set_apart == "unstable"
        ],
        "Ignored": [column.name for column in model.columns if column.set_apart == "ignored"],
        "Some floats moved by less than the tolerance, in": [column.name for column in model.columns if column.rounded],
    }
    notes = [f"{heading}: {', '.join(names)}." for heading, names in groups.items() if names]
    if model.old_rows == model.new_rows == 0:
        notes.append("Neither side has rows, so these inputs cannot show a change of values.")
    if model.is_reordered:
        notes.append("Its columns are in another order.")
    if model.needs_full_refresh:
        notes.append("It is incremental: its stored rows change only with --full-refresh.")
    for problem in model.errors:  # A warehouse's message may quote a row.
        is_shown = with_examples or problem.code != "warehouse"
        notes.append(
            problem.message.partition("\n")[0] if is_shown else "The warehouse refused a query. The log says why."
        )
    return [*notes, *model.notes]


def _is_worth_a_line(model: Model, column: Column) -> bool:
    is_shifted = bool(column.shift and (model.rows_added or model.rows_removed)) and not column.set_apart
    return bool(column.changed or column.is_retyped or is_shifted)


def _column(column: Column) -> list[str]:
    old, new = (each and each.lower() for each in (column.old_type, column.new_type))
    kind = f"added: {new}" if not old else f"removed: {old}" if not new else f"{old} -> {new}" if old != new else new
    counts = [f"{column.changed:,}", percent(column.share)] if column.changed else ["", ""]
    return [column.name, kind, *counts, _number(column.old_sum), _number(column.new_sum), _number(column.shift, "+")]


def _number(value: Decimal | None, sign: str = "") -> str:
    if value is None:
        return ""
    # A sum of floats ends in noise.
    is_whole = value.is_finite() and value == value.to_integral_value() and value.adjusted() < 40
    return f"{int(value):{sign if value else ''},}" if is_whole else f"{float(value):{sign},.14g}"


def _value(text: str | None, start: int = 0) -> str:
    if text is None:
        return "NULL"
    text = f"...{text[start:]}" if start else text
    text = f"{text[:LONGEST_VALUE]}..." if len(text) > LONGEST_VALUE else text
    return f'"{text}"' if text != text.strip() or text in ("", "NULL") else text


def _example(model: Model, example: Example) -> list[list[str]]:
    key = ", ".join(f"{name}={_value(value)}" for name, value in example.key.items())
    if example.kind != "changed":
        # Only the start of a long row is shown, so what changed comes first.
        changed = {column.name for column in model.columns if column.changed and not model.key}
        values = sorted((example.old | example.new).items(), key=lambda pair: pair[0] not in changed)
        row = ", ".join(f"{name}={_value(value)}" for name, value in values)
        return [[example.kind, key, "", "", "", f"{row[:LONGEST_ROW]}..." if len(row) > LONGEST_ROW else row]]
    rows = []
    for name, old_value in example.old.items():
        # Of two long values, the part where they differ is shown.
        alike = shared_start(old_value or "", example.new[name] or "")
        start = alike - 20 if alike >= LONGEST_VALUE else 0
        rows.append([example.kind, key, name, _value(old_value, start), _value(example.new[name], start), ""])
    return rows
