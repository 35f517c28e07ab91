"""The `SharedSteps`: what an engine may put into a materialization of its own."""

from plait.run.materializations.batch_window import outside_sql, require_inside
from plait.run.materializations.column_types import make_room
from plait.run.materializations.data_tests import judge_past_limit
from plait.run.materializations.incremental import check_columns
from plait.run.materializations.rebuild import rebuild_from
from plait.run.materializations.trials import mark_table

__all__ = [
    "check_columns",
    "judge_past_limit",
    "make_room",
    "mark_table",
    "outside_sql",
    "rebuild_from",
    "require_inside",
]
