"""Follow a change down the graph: run both versions of each node that it reaches, and stop where the rows are equal."""

from collections.abc import Collection, Mapping
from functools import partial

from msgspec import structs

from plait.context.context import Context
from plait.context.session import Session
from plait.diagnostics import Place, PlaitError
from plait.diff.building import Builder
from plait.diff.comparison import Comparison, Table, describe, filter_fits
from plait.diff.keys import Keys
from plait.diff.pruning import Input, as_input, can_differ
from plait.diff.reach import Reach
from plait.diff.report import Column, Model, Settings
from plait.diff.scratch import Scratch
from plait.diff.stability import unstable_columns
from plait.diff.versions import Places, Query, Version
from plait.graph.methods import label_of
from plait.manifest.nodes import Node
from plait.run.task import internal_error

_SIGNATURE = ("arguments", "returns", "overloads")


class Change:
    """Call `examine` for each node, parents first. Several threads may."""

    def __init__(
        self,
        session: Session,
        old: Version,
        new: Version,
        scratch: Scratch,
        causes: Mapping[str, list[str]],
        settings: Settings,
    ) -> None:
        self._output, self._old, self._new, self._causes, self._settings = session.output, old, new, causes, settings
        self.reach = Reach(old, new)
        self._keys = Keys(session.manifest, settings.key)
        # With a filter, views let the warehouse read only the rows that are asked for.
        self._builder = Builder(session, old, new, scratch, as_views=bool(settings.where))
        self._inputs: dict[str, Input] = {}  # For nodes that differ in some columns only.
        self._doubts: dict[str, str] = {}  # By node: the name of one, itself or upstream, that was not compared.

    def examine(self, key: str, *, is_wanted: bool) -> Model | None:
        """None if the change does not reach the node. One that is not wanted gets no examples."""
        node = self._new.nodes.get(key) or self._old.nodes[key]
        try:
            model = self._examine(key, is_wanted)
        except PlaitError as problem:
            errors = [structs.replace(each, place=each.place or Place(node.file)) for each in problem.diagnostics]
            model = Model(status="unknown", errors=errors)
        except Exception as problem:  # The other threads must end before the scratch schemas are dropped.
            model = Model(status="unknown", errors=[internal_error(problem, self._output.emit)])
        finally:
            self._new.session.access.release()
        if model is None or model.status in ("unaffected", "unknown"):
            self._builder.share(key)
        if model and model.status == "unknown":
            self._doubts.setdefault(key, label_of(node))
        if doubt := next((self._doubts[parent] for parent in self._parents(key) if parent in self._doubts), None):
            self._doubts.setdefault(key, doubt)
            model = _doubted(model, f"It is downstream of {doubt}, whose change could not be followed.")
        if model:
            model.unique_id, model.name, model.causes = key, label_of(node), self._causes.get(key, [])
        return model

    def _parents(self, key: str) -> list[str]:
        return [parent for version in (self._old, self._new) for parent in version.edges.parents.get(key, ())]

    def _examine(self, key: str, is_wanted: bool) -> Model | None:
        old, new = self._old.nodes.get(key), self._new.nodes.get(key)
        either = self._new.nodes.get(key) or self._old.nodes[key]
        if None in (old, new) and (either.resource_type == "snapshot" or either.language != "sql"):
            self._builder.share(key)  # Its children can only read what is stored.
        if new is None:
            return Model(status="removed")
        if old is None:
            return self._added(new) if is_wanted else Model(status="added")
        differing = [parent for parent in self._parents(key) if parent not in self._builder.unchanged]
        if new.resource_type == "function":
            is_edited = key in self._causes or any(old.extras.get(each) != new.extras.get(each) for each in _SIGNATURE)
            return _doubted(None, "A diff does not create functions.") if is_edited or differing else None
        if not differing and not self.reach.may_differ(key):
            return None
        rendered, faults = [], []
        for version in (self._old, self._new):
            try:
                rendered.append(self._query(version, key, differing))
            except PlaitError as fault:
                faults.append(fault)
        if not rendered and not differing and key not in self._causes:
            return None  # It was broken already, and nothing that it is known to use has changed.
        if faults:
            raise faults[-1]
        (then, old_places), (now, new_places) = rendered
        is_python = "python" in (old.language, new.language)
        is_same = then.gives_the_same_as(now) and key not in self._old.stored and not (is_python and differing)
        model: Model | None
        if is_same:
            model = Model(status="unaffected", notes=["Its SQL is the same."]) if key in self._causes else None
        elif is_python:
            return _doubted(None, "A diff does not run Python models.")
        elif differing and self._reads_nothing_changed(key, differing, (then, old_places), (now, new_places)):
            model = Model(status="unaffected", notes=["It reads no column that differs."])
        else:
            model = self._compare(new, now, is_wanted)
        if then.not_run != now.not_run:
            self._doubts[key] = label_of(new)
            model = _doubted(model, "Its hooks or its way of being built changed, and a diff runs only its query.")
        if unmoved := (then.unmoved | now.unmoved).intersection(differing):
            self._doubts[key] = label_of(new)
            named = label_of((self._old.nodes | self._new.nodes)[min(unmoved)])
            model = _doubted(model, f"It seems to name {named} without `ref`, and so has read the stored table.")
        if self.reach.may_differ(key) and self._increments_differ(key, old_places, new_places):
            model = model or Model(status="unaffected")
            model.notes.append("Its incremental runs changed, which a full refresh does not show.")
        return model

    def _query(self, version: Version, key: str, differing: Collection[str]) -> tuple[Query, Places]:
        """Parents that are missing are built only if the template needs them."""
        access = version.session.access
        try:
            if not differing:
                places = self._builder.places(version, key, builds=False)
                try:
                    if not (query := version.query(key, places)).asked:
                        return query, places
                except PlaitError:
                    pass
                access.release()
            places = self._builder.places(version, key)
            return version.query(key, places), places
        finally:
            access.release()

    def _increments_differ(self, key: str, old_places: Places, new_places: Places) -> bool:
        old, new = self._old.increment(key, old_places), self._new.increment(key, new_places)
        return None not in (old, new) and old != new

    def _reads_nothing_changed(
        self, key: str, differing: Collection[str], old: tuple[Query, Places], new: tuple[Query, Places]
    ) -> bool:
        (then, old_places), (now, new_places) = old, new
        node, session = self._new.nodes[key], self._new.session
        # An ephemeral model that is not built would take each version's parents into its children's SQL.
        if not self._inputs.keys() >= set(differing) or old_places.keys() != new_places.keys() or node.is_ephemeral:
            return False
        sql = then.sql
        for parent, place in old_places.items():
            sql = sql.replace(self._old.name_of(place), self._new.name_of(new_places[parent]))
        if now.setup or key in self._old.stored or not structs.replace(then, sql=sql).gives_the_same_as(now):
            return False
        sources = {each: self._new.nodes[each] for each in node.depends_on.nodes if each.startswith("source.")}
        inputs = {}
        for parent, place in {**sources, **new_places}.items():
            relation = session.relation_of(place)
            if (found := self._inputs.get(parent)) is None:
                names = list(describe(self._context(), relation).types)
                found = Input(names, names)
            if found.new_names:
                inputs[tuple(part.strip('"`').lower() for part in relation.render().split("."))] = found
        return not can_differ(now.sql, session.dialect, inputs)

    def _context(self) -> Context:
        return Context(self._new.session)

    def _table(self, version: Version, key: str, where: str = "", *, again: bool = False) -> Table:
        place = self._builder.build(version, key, again=again)
        if where:
            query = Query(sql=f"select * from {version.name_of(place)} where (\n{where}\n)")
            place = self._builder.create(version, version.nodes[key], query)
        return describe(self._context(), version.session.relation_of(place))

    def _added(self, node: Node) -> Model:
        model = Model(status="added")
        if node.language == "sql" and node.resource_type != "function":
            table = self._table(self._new, node.unique_id, self._filter(node.unique_id, [self._new], model.notes))
            counted = self._new.session.access.execute(
                self._context(), f"select count(*) from {table.source}", fetch=True
            )
            model.new_rows = model.rows_added = int(counted.rows[0][0])
            model.columns = [Column(name=name, new_type=data_type) for name, data_type in table.types.items()]
        return model

    def _filter(self, key: str, versions: list[Version], notes: list[str]) -> str:
        """`--where`, if the node has the columns that it names."""
        where = self._settings.where
        names = [version.name_of(self._builder.build(version, key)) for version in versions]
        return where if filter_fits(self._context(), names, where, notes) else ""

    def _compare(self, node: Node, query: Query, is_wanted: bool) -> Model:
        key, notes, versions = node.unique_id, list[str](), [self._old, self._new]
        self._output.log(f"Comparing {label_of(node)}")
        where = self._filter(key, versions, notes)
        tables = {version: self._table(version, key, where) for version in versions}
        old, new = tables.values()
        comparison = Comparison(self._context(), old, new, self._settings)
        model = comparison.count(comparison.choose_key(self._keys.of(node)))

        def rerun(version: Version) -> Comparison:
            second = self._table(version, key, where, again=True)
            return Comparison(self._context(), tables[version], second, self._settings)

        can_vary = model.rows_differ and node.resource_type != "seed" and key not in self._old.stored
        if can_vary and (unstable := unstable_columns(model, [partial(rerun, version) for version in versions])):
            model = comparison.count(comparison.choose_key(self._stable_keys(node, unstable)), unstable)
        if is_wanted:
            comparison.illustrate(model)
        model.notes += notes
        model.needs_full_refresh = model.status == "changed" and node.materialized == "incremental"

        # Equal rows within a filter prove nothing about the others.
        found = None if where else as_input(model, list(old.types), list(new.types))
        is_identical = found is not None and not found.touched and not model.is_reordered
        if is_identical or node.resource_type == "snapshot":
            self._builder.share(key, as_built=not query.is_altered)
        elif found:
            self._inputs[key] = found
        self._add_limits(model, node, query, is_identical)
        return model

    def _add_limits(self, model: Model, node: Node, query: Query, is_identical: bool) -> None:
        """Say what the comparison does not cover."""
        key = node.unique_id
        if (stored := self._old.stored.get(key)) is not None:
            model.notes.append("The state cannot say what it was, so its stored table stands for that. --base can.")
            if model.status == "equal" and self._old.name_of(stored) == self._new.name_of(node):
                _doubted(model, "That table may have been built since the change.")
        if is_identical:
            return
        if node.resource_type == "snapshot":
            model.notes.append("These are the rows of its query. Its stored history is not rebuilt.")
            self._doubts[key] = label_of(node)
        elif query.is_altered:
            self._doubts[key] = label_of(node)
            model.notes.append("Only its query was run, without its hooks or its own materialization.")

    def _stable_keys(self, node: Node, unstable: Collection[str]) -> list[list[str]]:
        varying = set(map(str.lower, unstable))
        return [key for key in self._keys.of(node) if varying.isdisjoint(map(str.lower, key))]


def _doubted(model: Model | None, reason: str) -> Model:
    """A difference that was found stands. Having found none proves nothing now."""
    model = model or Model()
    if model.status in ("equal", "unaffected"):
        model.status = "unknown"
    model.notes.append(reason)
    return model
