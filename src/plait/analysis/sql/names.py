"""What a column's name means, and what to say when it means nothing, or two things."""

import re
from typing import Any

from sqlglot import exp

from plait.analysis.facts import Finding, Span
from plait.analysis.sql.scopes import Scope, Source, Value, combined
from plait.analysis.suggestions import suggestion
from plait.diagnostics import near_matches
from plait.warehouses.name_rules import NameRules

# Words that sqlglot may take for columns.
NILADIC = frozenset(
    {"current_catalog", "current_database", "current_date", "current_role", "current_schema", "current_time"}
    | {"current_timestamp", "current_user", "localtime", "localtimestamp", "session_user", "system_user", "user"}
    | {"current_datetime", "default", "sysdate"}
)
# What some dialects' functions take without quotes: parts of dates, and Unicode forms.
BARE_WORD = re.compile(
    r"(?:iso)?(?:year|quarter|month|week|day|hour|minute|(?:milli|micro|nano)?second)(?:s|iso|of\w+)?|date|time|datetime"
    r"|epoch\w*|do[wy]|y+|yr|q|qtr|mm?|mon|wk?|dd?|hh?|hr|min?|s|sec|[mun]s|nfk?[cd]|\w{3,6}day",
    re.IGNORECASE,
)


def span(*nodes: exp.Expr) -> Span:
    """From the first of these tokens to the last. (0, 0) for those that the parser made up."""
    placed = [node.meta for node in nodes if node.meta.get("end") is not None]
    return (placed[0]["start"], placed[-1]["end"] + 1) if placed else (0, 0)


def _digits(name: str) -> list[str]:
    """`amount0` and `amount1` are two columns, and no typo."""
    return [mark for mark in name if mark.isdigit()]


class Names:
    """Looks names up, and keeps the findings and what is unchecked in one query."""

    def __init__(self, rules: NameRules) -> None:
        self.rules = rules
        self.findings: dict[Finding, None] = {}
        self.unchecked: dict[str, None] = {}
        self.lenient = False  # Set where a bare word need not be a column.
        self._keys: dict[str, str] = {}  # Of names with no quotes.

    def spelling(self, identifier: exp.Expr) -> str:
        return self.rules.spelling(identifier.name, bool(identifier.args.get("quoted")))

    def key(self, identifier: exp.Expr) -> str:
        name, is_quoted = identifier.name, identifier.args.get("quoted")
        if is_quoted or (key := self._keys.get(name)) is None:
            key = self.rules.key(self.rules.spelling(name, bool(is_quoted)))
            if not is_quoted:
                self._keys[name] = key
        return key

    def report(self, code: str, message: str, at: Span, hint: str, **details: Any) -> None:
        if at[1] and not self.lenient:
            self.findings[Finding(code, message, *at, hint, **details)] = None

    def column(self, parts: list[exp.Expr], scope: Scope) -> Value:
        """`parts` are the identifiers of a dotted name, which may begin with a schema and end with fields."""
        if len(parts) == 1:
            return self.bare(parts[0], scope)
        keys = [*map(self.key, parts)]
        for source in scope.sources:  # Most are of the first table that has this name.
            if source.name == keys[0]:
                if found := source.by_key.get(keys[1]):
                    return found
                break
        scopes = scope.chain()
        missed: tuple[Source, exp.Expr] | None = None
        for each in scopes:
            for position in range(len(parts) - 1):
                # Two tables of one name, from two schemas, can both be in scope.
                for source in each.sources:
                    if source.name == keys[position]:
                        if found := source.by_key.get(keys[position + 1]):
                            return found
                        if missed is None or source.rows.uncertain:
                            missed = missed if missed and missed[0].rows.uncertain else (source, parts[position + 1])
            may_be_listed = missed and missed[0].rows.uncertain  # A table comes before a struct of its name.
            if self.rules.dotted_fields and not may_be_listed and (keys[0] in each.by_key or keys[0] in each.aliases):
                return self.bare(parts[0], each)
            # DuckDB goes on to an outer table of the same name.
            if missed and (missed[0].rows.uncertain or not self.rules.implicit_lateral):
                break
        if missed and self.key(missed[1]) in self.rules.row_functions and not missed[0].rows.uncertain:
            return combined(keys[-1], [*missed[0].rows.columns, Value(formula=keys[-1])])
        if missed:
            return self._missing(missed[1], [missed[0]])
        if keys[0] == "alias" and keys[1] in scope.aliases and self.rules.early_aliases:  # DuckDB's way to insist.
            return scope.aliases[keys[1]]
        if keys[-1] in self.rules.hidden:
            return Value()
        sources = [source for each in scopes for source in each.sources]
        if any(not source.name or self.rules.dotted_fields for source in sources if source.rows.uncertain):
            return self._missing(parts[0], sources)
        self.unknown_table(parts[-2], sources)
        return Value()

    def unknown_table(self, identifier: exp.Expr, sources: list[Source]) -> None:
        hint = suggestion(identifier.name, [source.name for source in sources], "tables here")
        self.report("unknown-table", f"No table here is called `{identifier.name}`.", span(identifier), hint)

    def bare(self, identifier: exp.Expr, scope: Scope) -> Value:
        key = self.key(identifier)
        scopes = scope.chain()
        for each in scopes:
            if members := each.by_key.get(key):
                if len(members) == 1:
                    return members[0][1]
                if key in each.shared and self.rules.using_wins:
                    return each.shared[key]
                if each.shared and self.rules.using_prefers_left:
                    return members[0][1]
                if key in each.aliases and (self.rules.aliases_settle_ambiguity or each.is_ordering):
                    return each.aliases[key]
                self._ambiguous(identifier, [source for source, _ in members])
                return combined(members[0][1].name, [column for _, column in members])
            if key in each.aliases:
                return each.aliases[key]
            if unlisted := [
                value for source in each.sources if source.rows.unlisted and (value := source.by_key.get(key))
            ]:
                return unlisted[0]
            if whole := each.source(key):
                return combined("", [*whole.rows.columns, whole.rows.loose])
            if any(source.rows.gap for source in each.sources):
                return self._missing(identifier, each.sources)
        if key.lower() in NILADIC:
            return Value(formula=key)
        return self._missing(identifier, [source for each in scopes for source in each.sources])

    def _missing(self, identifier: exp.Expr, sources: list[Source]) -> Value:
        name = self.spelling(identifier)
        is_literal = name[:1].isdigit() and not identifier.args.get("quoted")  # Such as 0x.
        if is_literal or name.lower() in self.rules.hidden or name.lower() in NILADIC:
            return Value(formula=name)
        known = [column.name for source in sources for column in source.rows.columns]
        where = " or ".join(dict.fromkeys(source.rows.label or source.name or "the subquery" for source in sources))
        if unsure := [source.rows for source in sources if source.rows.uncertain]:
            self.unchecked[unsure[0].uncertain] = None
            alike = [each for each in known if abs(len(each) - len(name)) < 2 and _digits(each) == _digits(name)]
            # YAML seldom says `quote: true`, so it does not show the case of a source's column.
            is_listed = name.lower() in map(str.lower, alike)
            close = near_matches(name, alike, cutoff=0.88)
            if close and not is_listed and all(rows.columns for rows in unsure):
                message = f"`{name}` is not among the known columns of {where}, but `{close[0]}` is."
                hint = f"It may still exist, because of {unsure[0].uncertain}."
                self.report("doubtful-column", message, span(identifier), hint, severity="warning")
            return combined(name, [rows.guess(name) for rows in unsure])
        if sources:
            message, hint = f"There is no column `{name}` in {where}.", suggestion(name, known)
        else:
            message, hint = f"There is no column `{name}`: this query reads no table.", "Text needs 'single quotes'."
        lists = tuple(each for source in sources for each in source.rows.lists)
        self.report("unknown-column", message, span(identifier), hint, lists=lists)
        # Whoever removed the column should hear that this place is affected.
        return combined(name, [source.rows.guess(name) for source in sources])

    def _ambiguous(self, identifier: exp.Expr, sources: list[Source]) -> None:
        if any(source.rows.gap for source in sources):
            return  # What is listed of such a table may be out of date.
        name = identifier.name
        owners = list(dict.fromkeys(source.name or "a subquery" for source in sources))
        if len(owners) == 1:
            message, hint = f"{owners[0]} has two columns called `{name}`.", "Give one of them another name."
        else:
            message = f"`{name}` is a column of both {owners[0]} and {owners[1]}."
            hint = f"Write {' or '.join(f'`{owner}.{name}`' for owner in owners)}."
        self.report("ambiguous-column", message, span(identifier), hint)
