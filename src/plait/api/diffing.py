"""`diff`: of the working tree and a base, of two targets, or of two relations."""

import re
from collections.abc import Collection, Sequence
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

from msgspec import structs

from plait.api.base_commit import parsed_anew
from plait.api.folder import ProjectFolder
from plait.api.invocation import Invocation
from plait.api.options import Words
from plait.context.context import Context
from plait.context.session import Session
from plait.diagnostics import PlaitError, error
from plait.diff.built import compare_built, named_relation, relation_of
from plait.diff.change import Change
from plait.diff.comparison import comparer_for
from plait.diff.edges import COMPARED_TYPES
from plait.diff.estimate import estimate
from plait.diff.keys import Keys
from plait.diff.report import Diff, Example, Model, Settings
from plait.diff.scratch import Scratch
from plait.diff.state_version import state_version
from plait.diff.versions import Version
from plait.diff.walk import joint_graph, walk
from plait.graph.dag import Graph
from plait.graph.methods import label_of
from plait.manifest.nodes import REFERABLE
from plait.project.load import load_project
from plait.run.scheduler import run_interruptibly
from plait.warehouses.relation import Relation

_CAUSES = {"body": "code", "configs": "config", "macros": "macro", "vars": "var"}
_BUILT_ESTIMATE = "the relations hold {}. They are read twice, and up to five times where they differ."
_CHANGE_ESTIMATE = (
    "one run of all that the change may reach reads {}. A model runs twice if it is equal and up to four times if not,"
    " and its rows are then read for the comparison."
)


def diff(
    project: ProjectFolder,
    relations: Sequence[str] | None,
    against: str | None,
    settings: Settings,
    options: dict[str, Any],
) -> Diff:
    given = project.options | options
    if sum(map(bool, (relations, against, given.get("base")))) > 1:
        raise error("bad-option", "Two relations, --against and --base exclude each other.", hint="Give one.")
    if relations and (isinstance(relations, str) or len(relations) != 2):
        hint = "To see what a change does to some models, write `plait diff --select orders`."
        raise error("bad-option", "Name two relations, the old and the new.", hint=hint)
    if not 0 <= settings.tolerance < 1 or settings.examples < 0:
        raise error("bad-option", "--tolerance must be from 0 to below 1, and --examples cannot be negative.")
    if not any((relations, against, given.get("base"), given.get("state"))):
        options = options | {"base": ""}
    with project.open("diff", **options | {"write_json": False}) as invocation:
        if relations:
            found = _of_relations(invocation, relations, settings)
        elif against:
            found = _of_targets(invocation, against, settings)
        else:
            found = _of_change(invocation, settings)
    if settings.where:
        found.notes.append(f"Only rows where {settings.where} were compared.")
    if invocation.flags.sample:
        start, end = (f"{moment:%Y-%m-%d %H:%M}" for moment in invocation.flags.sample)
        found.notes.append(f"What has an `event_time` was read from {start} to {end} only.")
    found.notes = project.scrub(found.notes)
    for model in found.models:
        model.notes, model.errors = project.scrub(model.notes), project.scrub(model.errors)
        model.examples = [Example(each.kind, *project.scrub((each.key, each.old, each.new))) for each in model.examples]
    return found


def column_names(given: Words) -> tuple[str, ...]:
    return tuple(re.findall(r"[^,\s](?:[^,]*[^,\s])?", given if isinstance(given, str) else ",".join(given)))


def _of_change(invocation: Invocation, settings: Settings) -> Diff:
    session, state = invocation.session, invocation.state
    causes: dict[str, list[str]] = {}
    for aspect, cause in _CAUSES.items():
        for key in state.match("state", f"modified.{aspect}") & state.manifest.nodes.keys():
            causes.setdefault(key, []).append(cause)
    new = Version(session)
    if session.flags.base is None:
        old = state_version(session, state.manifest, {key for key, found in causes.items() if "var" in found})
        found = Diff(old=f"the state in {session.flags.state}", new="the working tree")
        has_vars = any(map(session.project.vars_for, session.project.packages))
        if has_vars and not any(node.vars for node in state.manifest.nodes.values()):
            found.notes.append(
                "The state records no vars, so both versions ran with today's. --base compares them too."
            )
    else:
        old = Version(invocation.base.session.with_overrides(output=session.output, deferred=session.deferred))
        found = Diff(old=invocation.base.label, new="the working tree")
    flags = session.flags
    wanted = {node.unique_id for node in invocation.select(COMPARED_TYPES)}
    new.link_written_names(wanted)
    old.link_written_names(wanted)
    graph = joint_graph(old, new)
    wanted |= set() if flags.select or flags.selector else graph.nodes.keys() - new.nodes.keys()
    needed = wanted | graph.ancestors(wanted)

    edited = (causes.keys() | new.nodes.keys() - old.nodes.keys()) & needed
    reached = [new.nodes[key] for key in (edited | graph.descendants(edited)) & needed & new.nodes.keys()]
    deferred = session.deferred
    queries = [
        partial(lambda key: new.query(key, deferred).sql, node.unique_id)
        for node in reached
        if node.resource_type in ("model", "snapshot") and node.language == "sql"
    ]
    estimate(session, found, queries, settings, _CHANGE_ESTIMATE)
    if settings.estimate_only:
        return found

    models: dict[str, Model | None] = {}
    with Scratch(session) as scratch:
        change = Change(session, old, new, scratch, causes, settings)
        walk(session, graph, needed, lambda key: models.update({key: change.examine(key, is_wanted=key in wanted)}))
        # A failure upstream is shown even if it was not selected.
        found.models = _listed(graph, models, wanted | {key for key, model in models.items() if model and model.errors})
        if change.reach.project_hooks_differ():
            note = "They would write something else, and a diff does not run them."
            found.models.append(Model(name="on-run-start and on-run-end", status="unknown", notes=[note]))
    return found


def _listed(graph: Graph, models: dict[str, Model | None], wanted: Collection[str]) -> list[Model]:
    listed = {key: model for key in graph.order if key in wanted and (model := models.get(key))}
    for key, model in listed.items():
        model.parents = [parent for parent in graph.parents[key] if parent in listed]
    return list(listed.values())


def _of_relations(invocation: Invocation, names: Sequence[str], settings: Settings) -> Diff:
    session = invocation.session
    (old, old_node), (new, new_node) = (named_relation(session, name) for name in names)
    node = new_node or old_node
    if session.flags.sample and not (old.event_time_filter and new.event_time_filter):
        raise error("bad-option", "--sample needs two nodes that have an `event_time`.", hint="Use --where.")
    found = Diff(old=old.render(), new=new.render())
    estimate(session, found, _scans([old, new], settings), settings, _BUILT_ESTIMATE)
    if not settings.estimate_only:
        keys = Keys(session.manifest, settings.key).of(node) if node else [list(settings.key)]
        model = run_interruptibly(partial(compare_built, session, old, new, keys, settings), session.access.cancel)
        if model.status in ("added", "removed"):
            raise error("diff", model.notes[0], hint="Write a model's name, schema.table or database.schema.table.")
        model.name = names[1]
        found.models = [model]
    return found


def _scans(relations: Sequence[Relation], settings: Settings) -> list[partial[str]]:
    where = f" where (\n{settings.where}\n)" if settings.where else ""
    return [partial(str, f"select * from {relation}{where}") for relation in relations]


def _of_targets(invocation: Invocation, against: str, settings: Settings) -> Diff:
    session, graph = invocation.session, invocation.graph
    other = _in_target(invocation, against)
    comparer = comparer_for(Context(session))
    if apart := [key for key in comparer.server_keys if session.target.get(key) != other.target.get(key)]:
        message = f"The targets have another `{apart[0]}`, and a diff reads both through one connection."
        raise error("diff", message, hint="Build both in one warehouse, in two schemas or databases.")
    comparer.reach(other.target)
    pairs: dict[str, tuple[Relation, Relation]] = {}
    models: dict[str, Model | None] = {}
    for node in invocation.select(REFERABLE):
        there = other.manifest.nodes.get(node.unique_id)
        if there is None:
            models[node.unique_id] = Model(unique_id=node.unique_id, name=label_of(node), status="added")
        elif not node.is_ephemeral and not there.is_ephemeral:
            pairs[node.unique_id] = relation_of(other, there), relation_of(session, node)
    found = Diff(old=f"the target {against}", new=f"the target {session.target['name']}")
    estimate(
        session, found, _scans([each for pair in pairs.values() for each in pair], settings), settings, _BUILT_ESTIMATE
    )
    keys = Keys(session.manifest, settings.key)

    def compare(key: str) -> None:
        node = graph.nodes[key]
        session.output.log(f"Comparing {label_of(node)}")
        try:
            model = compare_built(session, *pairs[key], keys.of(node), settings)
        except PlaitError as problem:
            model = Model(status="unknown", errors=problem.diagnostics)
        finally:
            session.access.release()
        models[key] = structs.replace(model, unique_id=key, name=label_of(node))

    if not settings.estimate_only:
        walk(session, graph, pairs, compare)
    found.models = _listed(graph, models, models)
    return found


def _in_target(invocation: Invocation, target: str) -> Session:
    """The project as it is parsed for another target. It is not connected to."""
    with TemporaryDirectory() as folder:  # Its parse must not replace this target's cache.
        flags = structs.replace(invocation.flags, target=target, target_path=folder)
        project = load_project(invocation.project.root_dir, flags)
        invocation.scrub.learn(project.secrets, public=project.target.values())
        return parsed_anew(invocation.session, project, flags)
