"""Changes on an engine that bills what it reads: inputs from sqlglot's parser, and markers from metadata alone."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from plait.warehouses.changes import ChangeTracker, Key, Reading
from plait.warehouses.statements import tokens

# Those that need no brackets.
_UNSTEADY_WORD = re.compile(
    r"current_(date|datetime|time|timestamp|user|role|catalog|database|schema)|localtime(stamp)?|session_user"
    r"|nextval|tablesample|system_time|_metadata|metadata\$\w+"
)
_UNSTEADY_CALL = re.compile(
    r"(current|is_role|is_database_role|is_granted|is_account|is_member|invoker|input_file|last_query|last_transaction"
    r"|ai_|system\$)\w*|now|today|sysdate|systimestamp|getdate|curdate|unix_timestamp|user|version|sample"
    r"|rand|randn|random|randstr|uniform|normal|zipf|shuffle|uuid|uuid_string|generate_uuid|seq[1248]|getvariable"
    r"|monotonically_increasing_id|spark_partition_id|reflect|java_method|identifier|get_ddl|secret|try_secret"
    r"|sys_context|encrypt|encrypt_raw|aes_encrypt|external_query|result_scan|appends|changes"
)
_MOMENT = re.compile(r"""['"]\s*(now|today|tomorrow|yesterday)\b[\W\d]*""")
_WRITES = (exp.DML, exp.DDL, exp.Command, exp.Into)


class ParsingTracker(ChangeTracker):
    """A function that sqlglot does not know is a doubt, as is one that `doubtful_functions` lists."""

    built_in_prefixes: tuple[str, ...] = ()  # Before a function's name, any other is a schema of the user's.

    @cached_property
    def name_parts(self) -> int:
        """In a name that means the same in every session."""
        return 2 + self.dialect.relation().include_policy.database

    def read(self, sql: str, view: Key | None = None) -> Reading:
        """`sql` may be the statement that creates the view."""
        try:
            tree = sqlglot.parse_one(sql, self.dialect.sqlglot_name)
        except (SqlglotError, RecursionError) as problem:
            return Reading.unreadable(str(problem).partition(" Line ")[0] or "it nests too deeply")
        if view and isinstance(tree, exp.Create) and tree.expression:
            tree = tree.expression
            sql = tree.sql(self.dialect.sqlglot_name)
        if not isinstance(tree, exp.Query | exp.Values) or tree.find(*_WRITES):
            return Reading.unreadable("it is no plain query")
        words = [token[0].lower() for token in tokens(sql, self.dialect)]
        calls = {word.strip(self.dialect.quote_character) for word, after in pairwise(words) if after == "("}
        tables = [table for table in tree.find_all(exp.Table) if not self._is_cte(table)]
        doubt = next(self._doubts(tree, tables, words, calls), "")
        names = [] if doubt else [[self._key(table)] for table in tables]
        return Reading(names=names, calls=sorted(call for call in calls if call[:1].isalpha()), doubt=doubt)

    def _doubts(self, tree: exp.Expr, tables: list[exp.Table], words: list[str], calls: set[str]) -> Iterator[str]:
        yield from (f"uses {word}" for word in words if _UNSTEADY_WORD.fullmatch(word) or _MOMENT.fullmatch(word))
        yield from (f"uses {call}()" for call in sorted(calls) if _UNSTEADY_CALL.fullmatch(call))
        for owner, dot, name, bracket in zip(words, words[1:], words[2:], words[3:], strict=False):
            if (dot, bracket) == (".", "(") and owner not in self.built_in_prefixes:
                yield f"uses {owner}.{name}()"
        for function in tree.find_all(exp.Anonymous, exp.AnonymousAggFunc):
            yield f"uses {function.name}(), which is not known to be built in"
        if tree.find(exp.Parameter, exp.Placeholder, exp.SessionParameter):
            yield "uses a variable or a stage"
        if tree.find(exp.TableSample, exp.HistoricalData, exp.Version, exp.Changes, exp.QueryTransform):
            yield "takes a sample, reads a table's history or runs a script"
        for table in tables:
            if len(table.parts) < self.name_parts or not all(isinstance(p, exp.Identifier) for p in table.parts):
                yield f"reads {table.name or 'a table function'}, which has no full name"

    def _stored(self, name: exp.Expr) -> str:
        stored = self.dialect.stored_name(name.name, bool(name.args.get("quoted")))
        return stored if self.dialect.case_sensitive else stored.lower()

    def _key(self, table: exp.Table) -> Key:
        *qualifiers, name = map(self._stored, table.parts)
        database = qualifiers.pop(0) if self.name_parts == 3 else ""
        return database, ".".join(qualifiers), name

    def _is_cte(self, table: exp.Table) -> bool:
        node: exp.Expr = table
        while len(table.parts) == 1 and (parent := node.parent) is not None:
            visible = []
            if isinstance(parent, exp.With):
                visible = parent.expressions[: (node.index or 0) + bool(parent.recursive)]
            elif isinstance(parent, exp.Query) and not isinstance(node, exp.With):
                visible = parent.ctes
            if any(self._cte_name(cte.args["alias"].this) == self._cte_name(table.this) for cte in visible):
                return True
            node = parent
        return False

    def _cte_name(self, name: exp.Expr) -> str:
        return self._stored(name).lower() if self.dialect.unquoted_case == "kept" else self._stored(name)
