"""SQL text to its facts: parse it, judge a refusal, then resolve its names."""

import logging
import re
from contextlib import suppress
from typing import Any

import sqlglot
from sqlglot import exp

from plait.analysis.facts import NO_QUERY, Facts, Finding, FindTable, unknown
from plait.analysis.sql import syntax
from plait.analysis.sql.fragments import find_fragments
from plait.analysis.sql.queries import Resolver
from plait.warehouses.engine import Dialect
from plait.warehouses.statements import tokens

_MAY_HAVE_STRAY_COMMA = re.compile(r"[,(]\s*,|select\s*,|,\s*(?:--|/\*|\)|(?:from|where|select)\b)")
_COMMA_AFTER_CTES = re.compile(r"\),(\s*select\b)", re.IGNORECASE)
_QUERIES = (exp.Query, exp.Values, exp.Pivot)
# sqlglot accepts some half-written SQL, and its tree then lacks a part, or has text where a node belongs.
UNREADABLE = (sqlglot.errors.SqlglotError, RecursionError, AttributeError)

# Without a handler, its warnings about syntax that it does not know would reach the terminal.
logging.getLogger("sqlglot").addHandler(logging.NullHandler())


class Reader:
    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self.rules = dialect.name_rules
        self.grammar = sqlglot.Dialect.get_or_raise(dialect.sqlglot_name)
        self._writer = self.grammar.generator(comments=False, normalize_functions="lower")
        self._tokenizer, self._parser = self.grammar.tokenizer(), self.grammar.parser()
        self._plain_types: dict[object, str] = {}

    def read(self, sql: str, template: str | None, find_table: FindTable) -> Facts:
        """Only `check` gives a `template`. It wants what sqlglot overlooks, and the fragments written out there."""

        def words() -> list[re.Match[str]]:
            return list(tokens(sql, self.dialect))

        is_suspect = template is not None and _MAY_HAVE_STRAY_COMMA.search(sql.lower())
        if is_suspect and (mistake := syntax.stray_comma(words(), self.rules)):
            return _refused(mistake)
        try:
            statements = self.parse(sql)
            if len(statements) != 1 or not isinstance(statements[0], _QUERIES):
                if statements and (typo := syntax.typo(sql, words(), 0, self._is_query)):
                    return _refused(typo)
                return unknown(NO_QUERY if statements else "a model with no SQL")
            facts = Resolver(sql, self.rules, find_table, self.to_sql).facts(statements[0])
            facts.fragments = find_fragments(statements[0], sql, template, self.to_sql) if template else []
        except sqlglot.errors.SqlglotError as problem:
            if not words():
                return unknown("a comment that is never closed")
            offset = _offset(sql, problem)
            if typo := syntax.typo(sql, words(), offset, self._is_query):
                return _refused(typo)
            return unknown(f"SQL that Plait cannot read, near {words()[syntax.word_at(words(), offset)][0][:40]!r}")
        except RecursionError:
            return unknown("SQL that is nested too deeply")
        except UNREADABLE:
            return unknown("SQL that Plait cannot read")
        return facts

    def parse(self, sql: str) -> list[exp.Expr]:
        sql = _COMMA_AFTER_CTES.sub(r") \1", sql) if self.rules.comma_after_ctes else sql
        try:
            statements = self._parser.parse(self._tokenizer.tokenize(sql), sql)
            return [each for each in statements if each and not isinstance(each, exp.Semicolon)]
        except (AttributeError, IndexError, TypeError, ValueError) as problem:
            # Its function builders trip over calls with the wrong arguments.
            raise sqlglot.errors.ParseError(str(problem)) from None

    def tree(self, sql: str) -> exp.Expr | None:
        """None unless it is one statement or expression that sqlglot can read."""
        with suppress(*UNREADABLE):
            statements = self.parse(sql)
            return statements[0] if len(statements) == 1 else None
        return None

    def _is_query(self, sql: str) -> bool:
        with suppress(sqlglot.errors.SqlglotError):
            return any(isinstance(first, _QUERIES) for first in self.parse(sql)[:1])
        return False

    def to_sql(self, node: exp.Expr) -> str:
        if type(node) is not exp.DataType or any(value for name, value in node.args.items() if name != "this"):
            return str(self._writer.generate(node, copy=False))
        if (kind := node.this) not in self._plain_types:
            self._plain_types[kind] = self._writer.generate(node, copy=False)
        return self._plain_types[kind]


def _refused(finding: Finding) -> Facts:
    return Facts(gap="SQL with a syntax error", findings=[finding])


def _offset(sql: str, problem: Exception) -> int:
    """sqlglot gives the line and the last column of the token at which it stopped."""
    details: dict[str, Any] = next(iter(getattr(problem, "errors", ())), {})
    if not details.get("line"):
        return len(sql)
    lines = sql.split("\n")[: details["line"] - 1]
    return int(sum(map(len, lines)) + len(lines) + details["col"] - 1)
