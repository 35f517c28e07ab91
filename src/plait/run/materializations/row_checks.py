"""What must hold of an increment's rows: each key once, inside the batch, and no value altered by its column.

Where the engine can make the write itself fail on a row that might break one of these, they cost no query.
"""

from collections.abc import Callable, Sequence

from plait.context.builtins.column_changes import paired
from plait.context.context import Context
from plait.run.materializations import batch_window
from plait.run.materializations.column_types import lengthen_text, lossy_sql, widen
from plait.run.materializations.keys import adds_keyless_rows, keyless_sql, matched_keys, require_unique
from plait.warehouses import steps
from plait.warehouses.column import Column
from plait.warehouses.keys import has_null, key_parts
from plait.warehouses.relation import Relation
from plait.warehouses.results import WarehouseError

_NULL_KEY = "These rows have to be written again, matching NULL keys too"
_GUARD_MESSAGE = "These rows have to be checked before they are written"


class RowChecks:
    def __init__(
        self,
        context: Context,
        staged: Relation,
        table: Relation,
        strategy: str,
        mode: str,
        incoming: list[Column],
        stored: list[Column],
    ) -> None:
        self.context, self.staged, self.table, self.strategy = context, staged, table, strategy
        self._names = [new.quoted for new, _ in paired(context, incoming, stored)]
        self._merges = context.materializer.merges_on_key(strategy)
        key = steps.setting(context, "merge_on_using_columns") or steps.setting(context, "unique_key")
        self._unique = key_parts(key) if self._merges and not context.session.allows("repeated-key") else []
        self._outside = batch_window.outside_sql(context, [column.name for column in incoming])
        lossy_moves = lengthen_text(context, table, incoming, stored)
        # These modes have their own answer to a new type.
        self._lossy_moves = [] if mode in ("fail", "sync_all_columns") else lossy_moves
        self._unfit = _any_of(self._outside, lossy_sql(context, self._lossy_moves))
        # A query that gives only its latest rows does not give again the stored ones that have no key.
        is_partial = context.batch or "is_incremental" in context.seen
        self._matched = matched_keys(context, "merge" if self._merges and context.batch else strategy)
        self._keyless = keyless_sql(self._matched) if is_partial else ""
        self._suspect = _any_of(self._unfit, self._keyless)

    def run(self) -> str:
        """Stop the node or widen the table, as needed. Gives any predicate that keeps stored rows which have no key."""
        context, staged, keyless = self.context, self.staged, self._keyless
        if keyless and not self._may_have(self._suspect, self._unique):  # One query then answers for all.
            return ""
        spares = keyless and adds_keyless_rows(context, keyless, staged, self.table, self._names)
        require_unique(context, self._unique, staged, "a merge cannot tell which to keep", keyless if spares else "")
        if not (self._outside and self._lossy_moves) or self._may_have(self._unfit):
            batch_window.require_inside(context, staged, self._outside)
            widen(context, staged, self.table, self._lossy_moves)
        return f"not ({keyless_sql(self._matched, 'DBT_INTERNAL_DEST.' * self._merges)})" if spares else ""

    def guarded_rows(self) -> Relation | None:
        """The staged rows in a form whose writing fails if `run` might find anything."""
        if not (self._unique or self._suspect) or not steps.is_own_strategy(self.context, self.strategy):
            return None
        guard_rows = self.context.materializer.guard_rows
        return guard_rows(self.staged, self.strategy, self._unique, self._suspect, _GUARD_MESSAGE)

    def sent_guarded(self, rows: Relation, send: Callable[[Relation], object]) -> bool:
        """False, with nothing written, if the guard has stopped the write."""
        return _passes(_GUARD_MESSAGE, lambda: self._sent_with_whole_keys(rows, send) or send(rows))

    def _sent_with_whole_keys(self, rows: Relation, send: Callable[[Relation], object]) -> bool:
        """False, with nothing written, if a part of some key is NULL."""
        context = self.context
        if not self._unique or not context.materializer.tries_equal_keys:
            return False
        whole = context.materializer.guard_rows(rows, self.strategy, [], has_null(self._unique), _NULL_KEY) or rows
        context["plait_has_whole_keys"] = True
        try:
            return _passes(_NULL_KEY, lambda: send(whole))
        finally:
            context["plait_has_whole_keys"] = False

    def _may_have(self, condition: str, keys: Sequence[str] = ()) -> bool:
        """Whether a row may meet the condition, or two rows may share these keys."""
        repeats = f"group by {', '.join(keys)} having count(*) > 1 or max(case when {condition} then 1 end) = 1"
        rows = self.context.materializer.all_rows(self.staged)
        found = f"select 1 as one from {rows} {repeats if keys else f'where {condition}'}"
        try:
            return bool(steps.query_apart(self.context, f"select count(*) from ({found}) as plait_rows").rows[0][0])
        except WarehouseError:
            return True


def _any_of(*conditions: str) -> str:
    return " or ".join(filter(None, conditions))


def _passes(guard_message: str, write: Callable[[], object]) -> bool:
    try:
        write()
    except WarehouseError as problem:
        if guard_message not in problem.message:
            raise
        return False
    return True
