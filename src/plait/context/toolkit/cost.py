"""`cost_report`: what queries have cost, from the warehouse's own record. Each engine has its own SQL."""

import re
from typing import Any

from plait.context.context import Context
from plait.context.toolkit.arguments import as_names, described, piece
from plait.diagnostics import error
from plait.templating.macros import builtin
from plait.warehouses import BUILT_IN, find_engine


@builtin
def default__cost_report(
    context: Context,
    projects: Any = None,
    region: str | None = None,
    price_per_tib: Any = None,
    days: Any = 30,
    price_per_credit: Any = None,
) -> str:
    """A query for what was spent by project, user, day, dataset, table and query, on an engine that bills them."""
    if not context.execute:
        return ""
    engine, billing = context.session.dialect.name, context.session.dialect.billing
    if billing is None:
        billed = " and ".join(name for name in BUILT_IN if find_engine(name).dialect.billing)
        hint = f"It is for {billed}. Choose such a target with --target."
        raise error("unsupported", f"{engine} keeps no record of what queries cost.", hint=hint)
    if not str(days).isdecimal() or not 1 <= int(days) <= billing.days_kept:
        hint = f"Give a whole number from 1 to {billing.days_kept}, which is as far back as {engine} keeps its record."
        raise error("bad-call", f"`days` cannot be {described(days)}.", hint=hint)
    given = {"region": region, "price_per_tib": price_per_tib, "price_per_credit": price_per_credit}
    for name, value in given.items():
        if value is not None and name not in (billing.price_name, billing.by_region and "region"):
            hint = f"Leave it out. The price there is `{billing.price_name}`."
            raise error("bad-call", f"`{name}` means nothing on {engine}.", hint=hint)
    # A project that is listed twice would be counted twice.
    names = list(dict.fromkeys(name.strip() for name in as_names(projects, "projects")))
    price = _price(given[billing.price_name], billing.list_price, billing.price_name)
    return str(piece(context, "cost_by_query", names, region, price, int(days)))


def _price(given: Any, default: float, parameter: str) -> str:
    price = str(default if given is None else given).strip()
    if not re.fullmatch(r"[0-9]+(\.[0-9]+)?", price):
        raise error("bad-call", f"`{parameter}` cannot be {described(given)}.", hint=f"Give a number, as in {default}.")
    return price
