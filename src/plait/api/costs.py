"""What a warehouse's queries have cost: the costliest models, users and queries, and each day's total."""

from datetime import UTC, date, datetime, timedelta
from typing import Any

from msgspec import Struct

from plait.api.project import Project
from plait.context.context import Context


class Spend(Struct, frozen=True):
    name: str
    queries: int
    cost: float
    unmetered: int = 0  # The queries for which the warehouse gives no figure.
    reserved_slot_ms: int = 0  # Work under a BigQuery reservation, which is not in `cost`.


class Costs(Struct, frozen=True):
    total: Spend
    models: list[Spend]
    users: list[Spend]
    queries: list[Spend]
    days: list[Spend]  # In order, in UTC, with none left out.


def costs(project: Project, *, days: int = 30, top: int = 10, **report: Any) -> Costs:
    """One query, however many lists. `report` holds the other arguments of `plait.cost_report`.

    >>> costs(Project(), projects=["shop-prod"], region="eu").models[0].cost
    """
    with project.open("show") as invocation:
        context = Context(invocation.session)
        toolkit = context["plait"]
        sql = toolkit["cost_summary"](toolkit["cost_report"](days=days, **report), int(top))
        rows = invocation.session.access.execute(context, sql, fetch=True).rows
    found: dict[str, list[Spend]] = {"model": [], "user": [], "query": [], "day": []}
    for kind, name, queries, unmetered, slot_ms, cost in rows:
        found[kind].append(Spend(project.scrub(name), int(queries), float(cost), int(unmetered), int(slot_ms)))
    daily = found["day"]
    total = Spend("total", *(sum(getattr(day, name) for day in daily) for name in Spend.__struct_fields__[1:]))
    return Costs(total, found["model"], found["user"], found["query"], _every_day(daily, days))


def _every_day(spends: list[Spend], days: int) -> list[Spend]:
    today: date = datetime.now(UTC).date()
    idle = {name: Spend(name, 0, 0.0) for name in (str(today - timedelta(back)) for back in range(days))}
    return [spend for _, spend in sorted((idle | {spend.name: spend for spend in spends}).items())]
