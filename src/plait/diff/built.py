"""Relations that are already built: two by name, or each selected node in two targets. Nothing is written."""

from collections.abc import Iterable, Sequence

from msgspec import structs

from plait.context.context import Context
from plait.context.session import Session
from plait.diagnostics import error
from plait.diff.comparison import Comparison, Table, describe, filter_fits
from plait.diff.report import Model, Settings
from plait.manifest.nodes import Node, Ref
from plait.warehouses.relation import EventTimeFilter, Relation
from plait.warehouses.statements import tokens


def named_relation(session: Session, name: str) -> tuple[Relation, Node | None]:
    """A node of the project, or else `table`, `schema.table` or `database.schema.table`."""
    root = session.manifest.project_name
    if node := session.lookup.ref(Ref(name), root) or session.lookup.find("source", name, root):
        if node.is_ephemeral:
            raise error("diff", f"`{name}` is ephemeral, so it has no relation to compare.")
        return relation_of(session, node), node
    parts = [""]
    for token in tokens(name, session.dialect):
        parts = [*parts, ""] if token[0] == "." else [*parts[:-1], parts[-1] + token[0]]
    if len(parts) > 3 or not all(parts):
        raise error("diff", f"`{name}` is not the name of a relation.", hint="Write schema.table, or a model's name.")
    names = [session.dialect.stored_name(part, quoted=False) for part in parts]
    here = [session.target.get("database"), session.target["schema"]][: 3 - len(names)]
    quoted = dict.fromkeys(("database", "schema", "identifier")[len(here) :], True)
    relation = Context(session)["api"]["Relation"].create(*here, *names)
    return relation.quote(**quoted), None


def relation_of(session: Session, node: Node) -> Relation:
    """Within `--sample`, if the node has an `event_time`."""
    sample, column = session.flags.sample, node.config.get("event_time")
    name = session.source_relation if node.resource_type == "source" else session.relation_of
    return name(node, event_time_filter=EventTimeFilter(column, *sample) if sample and column else None)


def compare_built(
    session: Session, old: Relation, new: Relation, keys: Iterable[Sequence[str]], settings: Settings
) -> Model:
    """A relation that is missing makes the other one added or removed."""
    if old.render().lower() == new.render().lower() and (old == new or not session.dialect.case_sensitive):
        raise error("diff", f"Both sides are called {new.render()}, so one connection cannot tell them apart.")
    context, notes = Context(session), list[str]()
    tables = [describe(context, relation) for relation in (old, new)]
    if not any(table.types for table in tables):
        raise error("diff", f"Neither {old.render()} nor {new.render()} exists.")
    if not all(table.types for table in tables):
        missing = new if tables[0].types else old
        return Model(status="removed" if missing is new else "added", notes=[f"There is no {missing.render()}."])
    if filter_fits(context, [table.source for table in tables], settings.where, notes):
        tables = [_filtered(table, settings.where) for table in tables]
    comparison = Comparison(context, tables[0], tables[1], settings)
    model = comparison.count(comparison.choose_key(keys))
    comparison.illustrate(model)
    model.notes += notes
    return model


def _filtered(table: Table, where: str) -> Table:
    return structs.replace(table, source=f"(select * from {table.source} where (\n{where}\n)) plait_filtered")
