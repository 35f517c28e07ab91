"""`plait impact`: the columns, tests and exposures that the changes since an earlier manifest reach.

Each changed model is read as it was and as it is. A column has changed if its formula has; if a filter, a join or a
grouping has, so may every column.
"""

from collections.abc import Callable
from contextlib import closing, suppress

from msgspec import Struct, structs

from plait.analysis.analyzer import BUILT_FROM_SQL, Analyzer
from plait.analysis.checks.columns import simple_test_column
from plait.analysis.checks.properties import fixture_names
from plait.analysis.facts import Facts, Origin, words_of
from plait.compile.fixtures import input_node
from plait.context.library import make_registry
from plait.context.session import ParsedProject
from plait.diagnostics import PlaitError
from plait.files.nested import strings_in
from plait.graph.changes import Changes
from plait.graph.dag import Graph, reach
from plait.graph.methods import label_of
from plait.manifest.details import Metric, Record, SemanticModel, UnitTest
from plait.manifest.lookup import Lookup
from plait.manifest.nodes import REFERABLE, Manifest, Node

_RELATIONS = frozenset({*REFERABLE, "source"})
_ASPECTS = {"body": "code", "configs": "config", "relation": "name", "contract": "contract"}
# Other settings change how a relation is stored or described, and not what it holds.
_ROW_SETTINGS = frozenset(
    {"unique_key", "incremental_strategy", "incremental_predicates", "strategy", "check_cols", "updated_at"}
    | {"pre-hook", "post-hook", "sql_header", "column_types", "delimiter", "hard_deletes"}
)


class Reached(Struct, kw_only=True):
    unique_id: str
    label: str
    causes: list[str] = []  # What changed in the node itself. Empty if only its inputs did.
    rows: bool = False  # Whether it may have other rows, or changed in a way that cannot be traced to columns.
    columns: list[str] = []  # Those whose values may differ.
    added: list[str] = []
    removed: list[str] = []


class Impact(Struct, kw_only=True):
    relations: list[Reached] = []  # Parents first.
    tests: list[Reached] = []
    metrics: list[Reached] = []
    exposures: list[Reached] = []


def find_impact(analyzer: Analyzer, old: Manifest) -> Impact:
    graph = analyzer.graph
    causes = _causes(analyzer, old)
    touched = {*causes, *graph.descendants(causes)}
    analyzer.analyze(touched)
    impact, reached = Impact(), dict[str, Reached]()

    def is_hit(origin: Origin) -> bool:
        found = reached.get(origin[0])
        names = (*found.columns, *found.added, *found.removed) if found else ()
        return origin[1].lower() in map(str.lower, names)

    with closing(_earlier_analyzer(analyzer, old, causes)) as earlier:
        earlier.analyze(touched & earlier.graph.nodes.keys())
        for node in [graph.nodes[key] for key in graph.order if key in touched]:
            key = node.unique_id
            entry = Reached(unique_id=key, label=label_of(node), causes=causes.get(key, []))
            parents = [reached[parent] for parent in graph.parents[key] if parent in reached]
            if not parents and not entry.causes:
                continue
            if node.resource_type in _RELATIONS:
                _compare(entry, analyzer, earlier, old.nodes.get(key), parents, is_hit)
                differs = entry.rows or entry.columns or entry.added or entry.removed
                # Another order of the same columns matters to a union downstream.
                if differs or analyzer.table(key).names != earlier.table(key).names:
                    reached[key] = entry
                impact.relations += [entry] if differs or entry.causes else []
            elif node.resource_type == "exposure":
                impact.exposures.append(entry)
            elif node.resource_type in ("test", "unit_test", "macro_test"):
                impact.tests += [entry] if entry.causes or _reaches_test(analyzer, node, parents, is_hit) else []
            elif node.resource_type == "semantic_model":
                reached[key] = _semantic_reach(node, entry, parents)
            elif node.resource_type != "metric" or entry.causes or _reaches_metric(node, parents):
                reached[key] = structs.replace(entry, rows=True)  # Such as a function, which hands the change on.
                impact.metrics += [entry] * (node.resource_type == "metric")
    listed = {each.unique_id for each in impact.tests}
    for test in analyzer.session.manifest.of_type("unit_test"):
        if test.unique_id not in listed and _has_lost_column(analyzer, test, reached):
            impact.tests.append(Reached(unique_id=test.unique_id, label=label_of(test)))
    gone = [node for key, node in old.nodes.items() if node.resource_type in _RELATIONS and key not in graph.nodes]
    impact.relations += [Reached(unique_id=node.unique_id, label=label_of(node), causes=["removed"]) for node in gone]
    return impact


def _words(*values: object) -> set[str]:
    """In the texts of nested YAML values, in lower case."""
    return words_of(" ".join(strings_in(values)))


def _semantic_reach(node: Node, entry: Reached, parents: list[Reached]) -> Reached:
    """Its `columns` are its model's that changed, and the measures made of them. A dimension regroups every row."""
    details = node.details_as(SemanticModel)
    changed = {name.lower() for parent in parents for name in (*parent.columns, *parent.removed)}

    def hit(elements: list[Record]) -> list[str]:
        return [each["name"].lower() for each in elements if changed & _words(each["expr"] or each["name"])]

    rows = entry.causes or any(parent.rows for parent in parents) or hit([*details.entities, *details.dimensions])
    return structs.replace(entry, rows=bool(rows), columns=[*changed, *hit(details.measures)])


def _reaches_metric(metric: Node, parents: list[Reached]) -> bool:
    used = _words(metric.name, metric.details_as(Metric).type_params)
    return any(parent.rows or not used.isdisjoint(parent.columns) for parent in parents)


def _has_lost_column(analyzer: Analyzer, test: Node, reached: dict[str, Reached]) -> bool:
    """A fixture may give a column that the tested model never reads."""
    model = analyzer.graph.nodes[test.depends_on.nodes[0]]
    if not any(reached[key].removed for key in model.depends_on.nodes if key in reached):
        return False
    for given in test.details_as(UnitTest).given:
        with suppress(PlaitError):
            entry = reached.get(input_node(analyzer.session, model, given["input"]).unique_id)
            if entry and {*map(str.lower, entry.removed)} & {*map(str.lower, fixture_names(given))}:
                return True
    return False


def _causes(analyzer: Analyzer, old: Manifest) -> dict[str, list[str]]:
    new = analyzer.session.manifest
    changes = Changes(old, new, lambda diagnostic: None)
    aspects = {name: changes.match(f"modified.{name}") for name in (*_ASPECTS, "macros")}
    edited = {
        key: macro.name
        for ours, theirs in ((new, old), (old, new))
        for key, macro in ours.macros.items()
        if key not in theirs.macros or macro.macro_sql.split() != theirs.macros[key].macro_sql.split()
        if macro.package_name in analyzer.session.project.packages
    }
    calls = old.macro_calls() | new.macro_calls()
    causes: dict[str, list[str]] = {}
    for key in changes.match("modified") & analyzer.graph.nodes.keys():
        node, before = new.nodes[key], old.nodes.get(key)
        found = [word for name, word in _ASPECTS.items() if key in aspects[name]] if before else []
        if key in aspects["macros"] or node.resource_type == "macro_test":
            direct = {*node.depends_on.macros, *(before or node).depends_on.macros}
            found += sorted({f"macro {edited[each]}" for each in (direct | reach(calls, direct)) & edited.keys()})
        found += [
            f"var {name}" for name, value in node.vars.items() if before and before.vars.get(name, value) != value
        ]
        causes[key] = found or ["properties" if before else "new"]
    for test in new.of_type("test"):
        if test.unique_id not in causes and _has_other_arguments(analyzer, test, old):
            causes[test.unique_id] = ["arguments"]
    return causes


def _has_other_arguments(analyzer: Analyzer, test: Node, old: Manifest) -> bool:
    """A manifest notes no vars for a generic test, but it may hold the SQL that they gave."""
    before = old.nodes.get(test.unique_id)
    if before is None or "var(" not in str(test.generic_test) or "compiled_code" not in before.extras:
        return False
    sql = _without_ephemerals(before.extras["compiled_code"] or "", before)
    for key in [key for key in test.depends_on.nodes if key in old.nodes]:
        if (name := old.nodes[key].relation_name) and (current := analyzer.graph.nodes[key].relation_name):
            sql = sql.replace(name, current)
    analyzer.analyze([test.unique_id])
    compiled = analyzer.dry_run.render(test).compiled
    return bool(sql) and (compiled is None or compiled.code.split() != sql.split())


def _earlier_analyzer(analyzer: Analyzer, old: Manifest, causes: dict[str, list[str]]) -> Analyzer:
    """The old templates and macros under today's names and settings, so that another target is no difference."""
    session, new = analyzer.session, analyzer.session.manifest
    nodes = {
        key: structs.replace(new.nodes.get(key, node), raw_code=node.raw_code, depends_on=node.depends_on)
        for key, node in old.nodes.items()
        if key in new.nodes or node.resource_type in ("model", "source")
    }
    manifest = Manifest(project_name=new.project_name, adapter_type=new.adapter_type, nodes=nodes, macros=new.macros)
    registry = session.registry
    if any(cause.startswith("macro ") for found in causes.values() for cause in found):
        macros = [macro for macro in old.macros.values() if macro.package_name in session.project.packages]
        registry = make_registry(session.project, macros)
    lookup = Lookup(nodes.values(), new.project_name)
    session = session.with_overrides(parsed=ParsedProject(registry, session.docs, manifest, lookup))
    earlier = Analyzer(session, Graph(session.manifest))
    for key, node in nodes.items():
        if node.resource_type in _RELATIONS:
            earlier.tables.add_name(node, old.nodes[key])
        # A manifest holds no values of vars, but it may hold the SQL that they gave.
        if _changed_var(causes.get(key, [])) and (sql := old.nodes[key].extras.get("compiled_code")):
            earlier.given_sql[key] = _without_ephemerals(sql, old.nodes[key])
    return earlier


def _changed_var(causes: list[str]) -> bool:
    return any(cause.startswith("var ") for cause in causes)


def _without_ephemerals(sql: str, node: Node) -> str:
    if ctes := ", ".join(cte["sql"] for cte in node.extras.get("extra_ctes") or ()):
        return sql.replace(f"{ctes}, ", "", 1) if f"{ctes}, " in sql else sql.replace(f"with{ctes} ", "", 1)
    return sql


def _compare(
    entry: Reached,
    analyzer: Analyzer,
    earlier: Analyzer,
    before: Node | None,
    parents: list[Reached],
    is_hit: Callable[[Origin], bool],
) -> None:
    key, node = entry.unique_id, analyzer.graph.nodes[entry.unique_id]
    table = analyzer.table(key)
    names = [name for name in table.names if name]
    if before is None:
        entry.rows, entry.added = True, names
        return
    now, then = list(analyzer.facts(key)), list(earlier.facts(key))
    if key in earlier.given_sql:  # It is one of the two forms of an incremental model.
        now, then = [next((each for each in now if each.rows == then[0].rows), now[0])], then[:1]
    if node.resource_type in BUILT_FROM_SQL and now[0].outputs and then[0].outputs:
        old = earlier.table(key)
        entry.added = [name for name in names if not old.find(name)]
        entry.removed = [name for name in old.names if name and not table.find(name)]
    is_opaque = not now or len(now) != len(then) or any(facts.gap and not facts.passes for facts in (*now, *then))
    is_opaque |= any(query.rendered.uncertain for query in analyzer.queries.get(key, ()))
    is_opaque |= _changed_var(entry.causes) and key not in earlier.given_sql
    entry.rows = is_opaque and (bool(parents) or not {"properties", "contract"}.issuperset(entry.causes))
    entry.rows |= "config" in entry.causes and any(node.config.get(n) != before.config.get(n) for n in _ROW_SETTINGS)
    entry.rows |= any(parent.rows for parent in parents)
    pairs = list(zip(now, then, strict=False))
    entry.rows |= any(ours.rows != theirs.rows or any(map(is_hit, ours.indirect)) for ours, theirs in pairs)
    changed = {name for pair in pairs for name in _changed_columns(*pair, is_hit)}
    # A new value of a key, or of any column of a snapshot, adds or replaces rows.
    keys = str(node.config.get("unique_key") or "").lower()
    entry.rows |= bool(changed) and (node.resource_type == "snapshot" or any(name and name in keys for name in changed))
    entry.columns = [name for name in names if (entry.rows or name.lower() in changed) and name not in entry.added]
    if table.gap:
        passed = [parent for parent in parents if now and parent.unique_id in now[0].passes]
        entry.columns += [name for parent in passed for name in parent.columns if name not in names]


def _changed_columns(now: Facts, then: Facts, is_hit: Callable[[Origin], bool]) -> set[str]:
    formulas = {output.name.lower(): output.formula for output in then.outputs}
    return {
        output.name.lower()
        for output in now.outputs
        if formulas.get(output.name.lower()) != output.formula or any(map(is_hit, output.origins))
    }


def _reaches_test(analyzer: Analyzer, test: Node, parents: list[Reached], is_hit: Callable[[Origin], bool]) -> bool:
    if test.resource_type != "test" or any(parent.rows for parent in parents):
        return True
    if column := simple_test_column(analyzer.session, test):
        return is_hit((test.depends_on.nodes[0], column.strip('"`')))
    [query] = analyzer.queries_of(test)
    # Only the number of rows decides a test, so what it merely selects does not count, unless it is gone.
    facts = query.facts
    if facts.unchecked or facts.findings or query.rendered.uncertain or query.rendered.problems:
        return True
    counts_rows = str(test.config.get("fail_calc", "count(*)")) == "count(*)"
    return any(map(is_hit, facts.indirect + [each for out in facts.outputs if not counts_rows for each in out.origins]))
