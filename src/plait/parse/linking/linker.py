"""Join the nodes of all files into one graph. This runs at every parse, so that it never needs to be cached."""

import re
from collections.abc import Iterator
from functools import cached_property

from msgspec import structs

from plait.context.names.references import not_found
from plait.context.places import place_of, place_of_pattern
from plait.context.session import Session
from plait.diagnostics import Diagnostic, warning
from plait.manifest.details import GenericTest, UnitTest
from plait.manifest.lookup import Lookup
from plait.manifest.nodes import REFERABLE, DependsOn, Manifest, Node, Ref
from plait.parse.code.functions import with_overloads_absorbed
from plait.parse.linking.primary_keys import TestedKeys

Wanted = tuple[str, str, Ref | None]  # A kind, a name and, for a ref, its package and version.
_READ_ORDER = ("model", "snapshot", "seed")
_SEMANTIC = ("semantic_model", "metric")
_READ_METRICS = ("metric", "saved_query")


class Linker:
    def __init__(self, session: Session, manifest: Manifest) -> None:
        self.session = session
        self.manifest = manifest
        self.lookup = session.lookup
        self.problems: list[Diagnostic] = []
        self._keys = TestedKeys()

    def link(self, nodes: list[Node], unreadable: set[str]) -> None:
        """`unreadable` names the nodes whose files failed to parse: a ref to one is no second error."""
        session, manifest = self.session, self.manifest
        kinds = {node.resource_type for node in nodes}
        if "function" in kinds:
            nodes = with_overloads_absorbed(session.project, nodes, self.problems)
        for node in _with_unit_tests_by_version(nodes) if "unit_test" in kinds else nodes:
            if not node.config.get("enabled", True):
                manifest.disabled.setdefault(node.unique_id, []).append(node)
            elif (first := manifest.nodes.setdefault(node.unique_id, node)) is not node:
                self._clash("duplicate-name", f"Two {_plural(node)} are both called `{node.name}`.", node, first)
        own_first = bool(session.project.flags.get("require_ref_searches_node_package_before_root"))
        named = [node for node in manifest.nodes.values() if node.resource_type != "test"]
        hidden = self._check_relations(named)
        visible = [node for node in named if node.unique_id not in hidden] if hidden else named
        self.lookup = Lookup(visible, manifest.project_name, own_package_first=own_first)
        for node in list(manifest.nodes.values()):
            missing = self.resolve(node)
            if missing is not None and not (missing[1] in unreadable or missing[0] in unreadable):
                self._report(node, *missing)
        self._infer_primary_keys([node for node in named if node.resource_type == "model"])
        if not kinds.isdisjoint(_SEMANTIC):
            from plait.parse.properties.semantic import complete_semantics

            complete_semantics(manifest.nodes, manifest.of_type(*_SEMANTIC))

    def resolve(self, node: Node) -> Wanted | None:
        """Set the node's parents, and give the first one that does not exist."""
        lookup, package = self.lookup, node.package_name
        parents: dict[str, None] = {}
        missing: Wanted | None = None
        is_plain = not (node.sources or node.metrics or node.functions or node.resource_type in _READ_METRICS)
        for kind, name, owner in () if is_plain else _named_parents(node):
            if found := lookup.find(kind, name, package, owner):
                parents[found.unique_id] = None
            else:
                missing = missing or (kind, name, None)
        for ref in node.refs:
            if found := lookup.ref(ref, package):
                parents[found.unique_id] = None
            else:
                missing = missing or ("ref", ref.name, ref)
        for ref in node.late_refs:
            if (found := lookup.ref(ref, package)) and found is not node:
                parents[found.unique_id] = None
        node.depends_on.nodes = [*parents]
        if node.tested and (tested := self._attach(node)) and missing is None:
            self._keys.add(node, tested, is_enabled=True)
        return missing

    def _attach(self, test: Node) -> Node | None:
        """A test belongs to its own package's model, even a disabled one, and otherwise to the one that it reads."""
        ref, package, lookup = test.tested, test.package_name, self.lookup
        assert ref is not None
        tested = lookup.ref(ref, package)
        if tested is None or tested.package_name != package:
            suffix, disabled = "" if ref.version is None else f".v{ref.version}", self.manifest.disabled
            keys = [f"{kind}.{package}.{ref.name}{suffix}" for kind in _READ_ORDER]
            own = lookup.ref(Ref(ref.name, package, ref.version), package)
            tested = own or next((disabled[key][0] for key in keys if key in disabled), tested)
        test.details_as(GenericTest).attached_node = tested.unique_id if tested else None
        test.extras["group"] = tested and tested.config["group"]
        return tested

    @cached_property
    def _disabled_names(self) -> set[tuple[str, str]]:
        firsts = [nodes[0] for nodes in self.manifest.disabled.values()]
        return {("ref" if node.resource_type in REFERABLE else node.resource_type, node.name) for node in firsts}

    def _report(self, node: Node, kind: str, name: str, ref: Ref | None) -> None:
        last = name.rpartition(".")[2] if kind == "source" else name
        disabled = (kind, last) in self._disabled_names
        if node.resource_type == "test":
            # As in dbt, a test goes with its model. A missing model's entry has had its own warning.
            del self.manifest.nodes[node.unique_id]
            dropped = structs.replace(node, config=node.config | {"enabled": False})
            self.manifest.dropped[node.unique_id] = dropped
            if not disabled and (ref is None or node.tested is None or ref.name != node.tested.name):
                problem = self.missing(node, kind, name, ref)
                message = f"{problem.message} A test that uses it will not run."
                about = tuple(node.depends_on.nodes)
                self.problems.append(warning("node-not-found-or-disabled", message, problem.place, problem.hint, about))
            return
        problem = self.missing(node, kind, name, ref)
        if disabled:
            hint = f"Enable it, or disable `{node.name}` too."
            problem = structs.replace(
                problem, message=f"`{node.name}` depends on `{name}`, which is disabled.", hint=hint
            )
        self.problems.append(problem)

    def missing(self, node: Node, kind: str, name: str, ref: Ref | None) -> Diagnostic:
        project = self.session.project
        quoted = rf"""(?<=['"]){re.escape(name.rpartition(".")[2] if kind == "source" else name)}(?=['"]\s*[,)])"""
        place = place_of(project, node) if node.is_in_yaml else place_of_pattern(project, node, quoted)
        return structs.replace(not_found(self.lookup, kind, name, ref).diagnostics[0], place=place)

    def _check_relations(self, nodes: list[Node]) -> set[str]:
        """Gives the nodes that no ref can reach, because another has their name."""
        hidden = set()
        names: dict[tuple[str, str, object], Node] = {}
        relations: dict[str, Node] = {}
        case_sensitive = self.session.dialect.case_sensitive
        for node in nodes:
            if node.resource_type not in REFERABLE:
                continue
            if (first := names.setdefault((node.package_name, node.name, node.version), node)) is not node:
                message = f"A {first.resource_type} and a {node.resource_type} are both called `{node.name}`."
                may_share = not self.session.project.flags.get("require_unique_project_resource_names")
                if (
                    may_share
                    and first.relation_name != node.relation_name
                    and first.resource_type != node.resource_type
                ):
                    # As in dbt: seeds are read last, and snapshots after models.
                    lost, won = sorted((first, node), key=lambda each: _READ_ORDER.index(each.resource_type))
                    hidden.add(lost.unique_id)
                    message += f" A ref means the {won.resource_type}."
                    place, about = place_of(self.session.project, lost), (lost.unique_id, won.unique_id)
                    self.problems.append(warning("duplicate-name", message, place, "Rename one.", about))
                else:
                    self._clash("duplicate-name", message, node, first)
                    continue
            if relation := node.relation_name:
                first = relations.setdefault(relation if case_sensitive else relation.lower(), node)
                if first is not node:
                    message = f"`{first.name}` and `{node.name}` would both be built as {relation}."
                    self._clash("duplicate-relation", message, node, first)
                    if first.relation_name != relation:  # dbt parses names that differ in case.
                        about = (first.unique_id, node.unique_id)
                        self.manifest.stops.append(structs.replace(self.problems.pop(), about=about))
        return hidden

    def _clash(self, code: str, message: str, node: Node, first: Node) -> None:
        project = self.session.project
        remedy = "Give one another alias or schema." if code == "duplicate-relation" else "Rename or remove one."
        hint = f"The other one is at {place_of(project, first)}. {remedy}"
        self.problems.append(Diagnostic(code, message, place_of(project, node), hint))

    def _infer_primary_keys(self, models: list[Node]) -> None:
        for nodes in self.manifest.disabled.values():
            for test in nodes:  # A test that is too slow to run still says what the key is.
                if test.generic_test and test.tested and (tested := self._attach(test)):
                    self._keys.add(test, tested, is_enabled=False)
        for model in models:
            model.extras["primary_key"] = sorted(model.declared_key or self._keys.of(model))


def _plural(node: Node) -> str:
    irregular = {"analysis": "analyses", "saved_query": "saved queries"}
    return irregular.get(node.resource_type) or f"{node.resource_type.replace('_', ' ')}s"


def _with_unit_tests_by_version(nodes: list[Node]) -> list[Node]:
    tests = [node for node in nodes if node.resource_type == "unit_test"]
    models: dict[str, list[Node]] = {}
    for node in nodes:
        if node.resource_type == "model":
            models.setdefault(node.name, []).append(node)
    nodes = [node for node in nodes if node.resource_type != "unit_test"]
    for test in tests:
        assert test.tested is not None
        named = models.get(test.tested.name, [])
        enabled = [model for model in named if model.config["enabled"]]
        own = [model for model in enabled if model.package_name == test.package_name]
        if named and not enabled:
            nodes.append(structs.replace(test, config=test.config | {"enabled": False}))
        else:  # With no such model or version, the plain ref is reported as missing.
            missing = Ref(test.tested.name, None, str(test.details_as(UnitTest).versions) if named else None)
            by_version = list(_for_each_version(test, own or enabled))
            nodes += by_version or [structs.replace(test, refs=[missing], tested=None)]
    return nodes


def _for_each_version(test: Node, models: list[Node]) -> Iterator[Node]:
    """The tests that run: one for an unversioned model, else one for each version that the entry asks for."""
    choice = test.details_as(UnitTest).versions or {}
    included, excluded = ([str(label) for label in choice.get(key) or ()] for key in ("include", "exclude"))
    for model in models:
        label = str(model.version)
        if model.version is None or (label not in excluded and (not included or label in included)):
            yield structs.replace(
                test,
                unique_id=test.unique_id + ("" if model.version is None else f"_v{label}"),
                version=model.version,
                schema=model.schema,
                refs=[Ref(model.name, model.package_name, model.version)],
                depends_on=DependsOn(),
                tested=None,
            )


def _named_parents(node: Node) -> Iterator[tuple[str, str, str | None]]:
    """The kind, name and package of each parent that is no ref."""
    for names in node.sources:
        yield "source", ".".join(names), None
    for kind, listed in (("metric", node.metrics), ("function", node.functions)):
        for names in listed:
            yield kind, names[-1], names[0] if len(names) == 2 else None
    if node.resource_type in _READ_METRICS:
        from plait.parse.properties.semantic import semantic_parents

        for kind, name in semantic_parents(node):
            yield kind, name, None
