"""Follow a seed's column through all that reads it, selected or not, and gather what is done with it.

Templates are rendered without the warehouse, so what happens to be built there changes nothing. It is asked only for
the type of a source's column that the seed's is compared with.
"""

import re
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from msgspec import structs

from plait.analysis.analyzer import BUILT_FROM_SQL, Analyzer
from plait.analysis.facts import COMPARED, COMPUTED, LITERAL, PART, Facts, Origin, form_of, table_of
from plait.context.session import Session
from plait.diagnostics import Diagnostic, Place, PlaitError
from plait.graph.dag import Graph
from plait.manifest.details import UnitTest
from plait.manifest.nodes import Node
from plait.seeds import open_seed
from plait.seeds.choices import SAMPLE, Choice, Use
from plait.seeds.columns import family_of
from plait.seeds.numbers import MAX_PRECISION
from plait.warehouses.column import Column
from plait.warehouses.relation import Relation

if TYPE_CHECKING:
    from plait.analysis.sql.uses import Usage

Describe = Callable[[Relation], list[Column]]
Carried = dict[str, int]  # A table's columns that hold the seed's, in lower case, and in what form: see `form_of`.
Partners = dict[Origin, bool]  # Other seeds' open columns that one meets, and whether their types must agree.
_BUILT_IN_TESTS = ("not_null", "unique", "accepted_values", "relationships")  # They read only what they name.
_READERS = (*BUILT_FROM_SQL, "test")
_FROM_TEXT = ("text", "printed", "cut", "unknown", "unread")
_MAX_EXACT_SCALE = 18  # No currency divides further than ether does. A longer fraction is a quotient, cut off.


def _names(text: str, carried: Carried) -> bool:
    return any(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text, re.IGNORECASE) for name in carried)


def _side_of(sql_type: str) -> str:
    if family_of(sql_type) not in ("", "boolean"):
        return "typed"
    return "text" if re.search("char|text|string", sql_type, re.IGNORECASE) else ""


class SeedUses:
    """One serves all the seeds of an invocation, since they share their readers."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._lock = threading.Lock()
        self._graph = Graph(session.manifest)
        offline = session.with_overrides(flags=structs.replace(session.flags, introspect=False))
        self._analyzer = Analyzer(offline, self._graph)
        self._found: dict[str, tuple[Facts, list[Usage]] | None] = {}
        self._seeds: dict[str, dict[str, Choice | str]] = {}
        self._traced: dict[Origin, tuple[list[Use], Partners]] = {}
        self._holders: dict[Origin, set[str]] = {}  # Nodes with the column, or with something made from its text.
        self._widths: dict[Origin, set[int]] = {}  # Of the cells in other seeds' columns of numbers.
        self._sources: dict[str, list[str]] = {}  # By the node that builds their table.
        for source in session.manifest.of_type("source"):
            if builder := self._analyzer.tables.builder_of(session.relation_of(source)):
                self._sources.setdefault(builder.unique_id, []).append(source.unique_id)

    def of(self, seed: Node, choices: list[Choice], describe: Describe) -> list[list[tuple[Choice, Use]]]:
        """For each column, its uses and those of the other seeds' open columns that it meets."""
        with self._lock, self._analyzer:
            self._describe = describe
            return [[(each, use) for _, each, uses in self._pool(seed, own) for use in uses] for own in choices]

    def met(self, seed: Node, choice: Choice) -> list[tuple[Node, Choice]]:
        """After `of`: the column, then the other seeds' that it is compared or merged with, if only as text."""
        with self._lock, self._analyzer:
            return [(self._graph.nodes[key], each) for key, each, _ in self._pool(seed, choice, loosely=True)]

    def keepers(self, seed: Node, choice: Choice) -> list[Node]:
        """After `of`: the incremental models and snapshots whose old rows follow the column's spelling."""
        nodes = map(self._graph.nodes.__getitem__, sorted(self._holders[seed.unique_id, choice.column.name.lower()]))
        return [node for node in nodes if node.materialized in ("incremental", "snapshot")]

    def knows_of(self, seed: Node, cell: str) -> bool:
        """Whether anything downstream has this text in quotes, as a filter for the row would."""
        quoted = re.compile(rf"""['"]%?{re.escape(cell)}%?['"]""", re.IGNORECASE)
        nodes = map(self._graph.nodes.__getitem__, self._graph.descendants([seed.unique_id]))
        tests = (str(node.generic_test.kwargs.get("values")) if node.generic_test else node.raw_code for node in nodes)
        return any(map(quoted.search, tests))

    def _pool(self, seed: Node, own: Choice, *, loosely: bool = False) -> Iterator[tuple[str, Choice, list[Use]]]:
        group = [start := (seed.unique_id, own.column.name.lower())]
        for key, name in group:
            choice = own if (key, name) == start else self._columns_of_seed(key)[name]
            assert isinstance(choice, Choice)
            if (key, name) not in self._traced:
                self._traced[key, name] = self._trace(key, name, choice)
            uses, partners = self._traced[key, name]
            yield key, choice, uses
            group += sorted(each for each in partners if (partners[each] or loosely) and each not in group)

    def _trace(self, seed: str, name: str, choice: Choice) -> tuple[list[Use], Partners]:
        nodes, carriers = self._graph.nodes, {seed: {name: 0}}
        readers: dict[str, None] = {}
        pending = [seed]
        for key in pending:
            for source in self._sources.get(key, ()):
                carriers[source] = carriers[key]
            for table in (key, *self._sources.get(key, ())):
                for child in sorted(self._graph.children[table]):
                    readers[child] = None
                    if nodes[child].resource_type in BUILT_FROM_SQL:
                        carried = carriers.get(child, {}) | self._carried(nodes[child], carriers)
                        if carried.keys() != carriers.get(child, {}).keys():
                            carriers[child] = carried
                            pending.append(child)
        uses = [use for key, carried in carriers.items() for use in _declared(nodes[key], carried)]
        partners: Partners = {}
        makers = []
        for node in (nodes[key] for key in readers):
            if node.resource_type in _READERS:
                own = list(self._uses(node, carriers, choice, partners))
                uses += own
                if any(use.action in _FROM_TEXT for use in own):
                    makers.append(node.unique_id)
            elif node.resource_type == "unit_test":
                uses += _in_fixtures(node, self._incoming(node, carriers))
        self._holders[seed, name] = {*carriers, *makers, *self._graph.descendants(makers)}
        return uses, partners

    def _incoming(self, node: Node, carriers: dict[str, Carried]) -> Carried:
        parents = self._graph.parents[node.unique_id]
        return {name: form for key in parents for name, form in carriers.get(key, {}).items() if form < PART}

    def _read(self, node: Node) -> "tuple[Facts, list[Usage]] | None":
        """An incremental model's later SQL holds its filter too."""
        from plait.analysis.sql.uses import find_uses

        if node.unique_id not in self._found:
            find = partial(self._analyzer.tables.find, reader=node)
            texts = [query.sql for query in self._analyzer.queries_of(node) if query.sql]
            found = [each for sql in texts if (each := find_uses(self._analyzer.cache.reader, sql, find))]
            self._found[node.unique_id] = (found[0][0], [s for _, each in found for s in each]) if found else None
        return self._found[node.unique_id]

    def _carried(self, node: Node, carriers: dict[str, Carried]) -> Carried:
        if (found := self._read(node)) is None:
            return self._incoming(node, carriers)
        facts = found[0]
        carried = {name: form for key in facts.passes for name, form in carriers.get(key, {}).items()}
        carried = carried if facts.gap else {}
        for output in facts.outputs:
            if forms := _forms(output.origins, carriers):
                carried[output.name.lower()] = min(forms)
        return carried

    def _uses(self, node: Node, carriers: dict[str, Carried], choice: Choice, partners: Partners) -> Iterator[Use]:
        incoming = self._incoming(node, carriers)
        if (test := node.generic_test) and test.name in _BUILT_IN_TESTS and not _names(str(test.kwargs), incoming):
            return
        found = self._read(node)
        if _names(node.raw_code, incoming):
            if found is None:
                yield Use("unread", place=Place(node.file))
            elif self._analyzer.queries_of(node)[0].rendered.uncertain and choice.by_dbt == "text":
                yield Use("unknown", place=Place(node.file))  # Its template may query the column.
        for usage in found[1] if found else ():
            if not (forms := _forms(usage.origins, carriers)):
                continue
            form = min(forms)
            if form >= PART and usage.detail != COMPARED:
                continue  # It is done to a whole key.
            use = partial(Use, is_cast=form > 0, is_firm=usage.is_firm, place=Place(node.file))
            is_month_first = choice.column.notation.convention == "mdy"
            if usage.action == "parsed" and is_month_first and self._session.dialect.casts_month_first:
                continue  # The text gives the same date.
            if usage.action == "multiplied":
                yield from [use("multiplied", str(self._other_digits(usage, choice)))] if choice.rounds else []
            elif usage.action:
                yield use(usage.action, usage.detail)
            else:
                own = {each for each in usage.origins if _forms([each], carriers)}
                yield from self._beside(usage, own, form, use("unknown"), choice, partners)

    def _other_digits(self, usage: "Usage", choice: Choice) -> int:
        """How many the rest of a product adds, as far as is known."""
        kinds = (kind for other in usage.factor for _, kind, _ in self._leaves(other, 0, set()))
        if long := [kind.digits for kind in kinds if isinstance(kind, Choice) and kind.rounds]:
            return MAX_PRECISION if usage.detail == "product" else max(long)
        if usage.detail not in ("", "product"):
            return sum(map(str.isdigit, usage.detail))
        # An overflow is loud and rounding is not, so only a quotient is given up on a guess.
        return MAX_PRECISION if choice.column.scale > _MAX_EXACT_SCALE else 0

    def _beside(
        self, usage: "Usage", own: set[Origin], form: int, use: Use, choice: Choice, partners: Partners
    ) -> Iterator[Use]:
        """What it means for the column to be compared, or merged, with other values."""
        is_compared, names = usage.detail == COMPARED, {name.lower() for _, name in own}
        leaves = [
            (
                other,
                origin,
                _side_of(kind.column.kind) if isinstance(kind, Choice) and kind.rounds else kind,
                other_form,
            )
            for other in sorted(usage.origins - own)
            for origin, kind, other_form in self._leaves(other, 0, set())
            if form == other_form or max(form, other_form) < PART  # A part of a key meets only the same of another.
        ]
        # `in ('04', '4')` allows for either type.
        unpadded = {each[1].lstrip("0") for _, each, kind, _ in leaves if kind == "literal" and each[1][:1] == "0"}
        has_text = any(kind == "text" for _, _, kind, _ in leaves)
        for other, origin, kind, other_form in leaves:
            # Once either is text, their types need agree only if their spellings must.
            must_agree = is_compared or not (other_form or form)
            if isinstance(kind, Choice) and kind.is_date == choice.is_date:
                partners[origin] = must_agree or partners.get(origin, False)
            if kind == "literal":
                if origin[1] not in unpadded:
                    yield structs.replace(use, action="literal", detail=origin[1])
            elif kind == "typed" and other_form and has_text:
                continue  # It stands in for text, as in `coalesce(zip, cast(-1 as text))`.
            elif kind == "typed" and not must_agree and other[1].lower() in names and self._is_unpadded(origin, choice):
                yield structs.replace(use, action="typed", is_firm=False)  # Or a union would hold both `04` and `4`.
            elif kind == "text" or not must_agree:
                yield structs.replace(use, action="printed" if use.is_cast or choice.by_dbt != "text" else "text")
            elif isinstance(kind, Choice):
                if kind.is_date == choice.is_date and choice.is_spelt_otherwise(kind):
                    yield structs.replace(use, action="typed")
            elif kind == "typed":
                # Beside a number, the engine casts the text or fails, and other filters may leave a stray word out.
                has_stray = isinstance(choice.typed, Diagnostic) and choice.typed.code == "seed-stray-text"
                yield structs.replace(use, action="typed", is_firm=not (has_stray and is_compared))
            elif choice.by_dbt == "text":  # A code would lose its zeros on no evidence.
                yield use

    def _is_unpadded(self, numbers: Origin, choice: Choice) -> bool:
        """Whether a column of numbers may hold codes like these without their zeros."""
        node, width = self._graph.nodes.get(numbers[0]), min(map(len, choice.cells))
        if choice.by_dbt != "typed" or node is None or node.resource_type != "seed":
            return choice.by_dbt == "typed"
        if numbers not in self._widths:
            with open_seed(self._session.manifest, node) as seed:
                index = [each.name.lower() for each in seed.columns].index(numbers[1])
                self._widths[numbers] = {len(row[index] or "") for row in islice(seed.rows(), SAMPLE)}
        return any(0 < each < width for each in self._widths[numbers])

    def _leaves(
        self, origin: Origin, form: int, seen: set[tuple[Origin, int]]
    ) -> Iterator[tuple[Origin, Choice | str, int]]:
        """What another value may be, and the form that it was then given.

        It is an open column of a seed, a `literal`, `text`, `typed`, or else unknown.
        """
        if (origin, form) in seen or min(form, form_of(origin)) >= PART:
            return
        seen.add((origin, form))
        key, name, form = table_of(origin), origin[1].lower(), max(form, form_of(origin))
        if (node := self._graph.nodes.get(key)) is None:
            yield origin, {LITERAL: "literal", COMPUTED: name}.get(key, ""), form
        elif node.resource_type == "seed":
            if (kind := self._columns_of_seed(key).get(name)) is not None:
                yield (key, name), kind, form
        elif node.resource_type == "source":
            if builder := self._analyzer.tables.builder_of(self._session.relation_of(node)):
                yield from self._leaves((builder.unique_id, name), form, seen)
            else:
                types = {each.lower(): kind for each, kind in self._analyzer.table(key).columns}
                with suppress(PlaitError):  # The model that reads it will say what is wrong.
                    stored = self._describe(self._analyzer.tables.relation_of(node))
                    types |= {each.name.lower(): each.data_type for each in stored}
                yield origin, _side_of(types.get(name, "")), form
        elif (found := self._read(node)) is None:
            yield origin, "", form
        else:
            outputs = [each.origins for each in found[0].outputs if each.name.lower() == name]
            for each in outputs[0] if outputs else [(table, name) for table in found[0].passes if found[0].gap]:
                yield from self._leaves(each, form, seen)

    def _columns_of_seed(self, key: str) -> dict[str, Choice | str]:
        if key not in self._seeds:
            columns = self._seeds[key] = {}
            with suppress(PlaitError), open_seed(self._session.manifest, self._graph.nodes[key]) as seed:
                for each in (each for each in seed.columns if each.declared or not each.is_empty):
                    columns[each.name.lower()] = _side_of(each.declared or each.kind)
                columns |= {
                    each.column.name.lower(): each for each in seed.choices if not isinstance(each.typed, Diagnostic)
                }
        return self._seeds[key]


def _forms(origins: Iterable[Origin], carriers: dict[str, Carried]) -> list[int]:
    """The form of each of the origins that is the seed's column. A key is not followed into another model's key."""
    found = ((form_of(each), carriers.get(table_of(each), {}).get(each[1].lower())) for each in origins)
    return [max(here, before) for here, before in found if before is not None and min(here, before) < PART]


def _declared(node: Node, carried: Carried) -> Iterator[Use]:
    """What the properties, configs and hooks of a table that holds the column say of it."""
    place, config = Place(node.file), node.config
    bare = {name: 0 for name, form in carried.items() if not form}
    for name, column in node.columns.items():
        if name.lower() in bare and (side := _side_of(column.get("data_type") or "")):
            yield Use("text" if side == "text" else "typed", is_firm=node.has_contract, place=place)
    if any(str(config.get(key)).lower() in bare for key in ("event_time", "updated_at")):
        yield Use("typed", is_firm=False, place=place)
    if any(_names(hook["sql"], bare) and "index" not in hook["sql"].lower() for hook in config.get("post-hook") or ()):
        yield Use("unknown", place=place)


def _in_fixtures(node: Node, carried: Carried) -> Iterator[Use]:
    """A unit test's rows are cast to the column's type."""
    test = node.details_as(UnitTest)
    for fixture in test.given:
        for row in fixture["rows"] if isinstance(fixture["rows"], list) else ():
            for name, value in row.items():
                if value is not None and carried.get(str(name).lower()) == 0:
                    yield Use("literal", str(value), is_firm=False, place=Place(node.file))
