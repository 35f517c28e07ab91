"""Which nodes an edit reaches: a parse is compared with the one before it."""

import os
from collections.abc import Collection

import msgspec

from plait.context.places import property_file
from plait.context.session import Session
from plait.graph.dag import Graph, breadth_first
from plait.manifest.nodes import MacroDefinition, Node
from plait.workbench.uses import User, Uses, spellings

_PROJECT_SUFFIXES = (".sql", ".py", ".csv", ".yml", ".yaml", ".env")
_SETTINGS = frozenset({"dbt_project.yml", "profiles.yml", "vars.yml", ".env", "packages.yml", "package-lock.yml"})
_SETTINGS |= {"dependencies.yml"}
_ENCODER = msgspec.msgpack.Encoder(enc_hook=repr)


class Snapshot:
    """What a parse gave, kept apart from the nodes themselves, which the next parse may reuse."""

    def __init__(self, session: Session) -> None:
        project, manifest = session.project, session.manifest
        self.nodes = {key: _digest(node) for key, node in manifest.nodes.items()}
        self.relations = {key: node.relation_name for key, node in manifest.nodes.items()}
        self.macros = {key: macro for key, macro in manifest.macros.items() if macro.file}
        # Vars and environment variables, which templates name just as they do macros.
        self.values = {("", name): repr(value) for name, value in project.environment.items()} | {
            (package, str(name)): repr(value)
            for package in project.packages
            for name, value in project.vars_for(package).items()
        }
        keys = ("dispatch", "quoting", "flags")
        self.settings = repr((project.profile.output, [project.root.settings.get(key) for key in keys]))


def _digest(node: Node) -> int:
    """Moving a node within its file changes nothing that it does."""
    unplaced = msgspec.structs.replace(node, line=0, yaml_keys=[], code_digest=0, checksum=_content(node))
    return hash(_ENCODER.encode(unplaced))


def _content(node: Node) -> dict[str, str]:
    """A checksum may be that of a whole file, and the code says more. A seed has no code."""
    return node.checksum if node.resource_type == "seed" else {}


def affected(session: Session, graph: Graph, before: Snapshot, now: Snapshot, saved: Collection[str]) -> set[str]:
    """The nodes that may now give other SQL or, unless only compiling, other rows. `saved` are the edited files."""
    nodes = graph.nodes
    if before.settings != now.settings:
        return set(nodes)
    changed = {key for key, digest in now.nodes.items() if before.nodes.get(key) != digest}
    changed |= {key for key, node in nodes.items() if node.resource_type == "seed" and node.file in saved}
    changed = (changed | _users(session, before, now)) & nodes.keys()  # Groups are no part of the graph.
    if not session.read_only:
        return changed | graph.descendants(changed)
    # Other SQL can only come of a parent's new name, or of an ephemeral parent's own.
    moved = {key for key in changed if before.relations.get(key) != now.relations[key]}
    return set(
        breadth_first(changed, lambda key: graph.children[key] if key in moved or nodes[key].is_ephemeral else ())
    )


def _users(session: Session, before: Snapshot, now: Snapshot) -> set[str]:
    """The nodes that lead to a changed macro, var or environment variable."""
    versions = [(before.macros.get(key), now.macros.get(key)) for key in before.macros | now.macros]
    edited = [new or old for old, new in versions if not (old and new and old.macro_sql == new.macro_sql)]
    words = {key[1] for key in before.values | now.values if before.values.get(key) != now.values.get(key)}
    if not edited and not words:
        return set()
    uses = Uses(session)
    users = [*edited, *(user for word in words for user in uses.users_of_word(word))]
    return _leading_to(session, uses, users, words)


def affected_by_files(session: Session, graph: Graph, files: Collection[str]) -> set[str]:
    """The nodes that any edit of these files could break. Paths count from the project's folder."""
    project, nodes = session.project, graph.nodes
    in_files = {key for key, node in nodes.items() if node.file in files or property_file(project, node) in files}
    macros: list[User] = [macro for macro in session.manifest.macros.values() if macro.file in files]
    known = {file for key in in_files for file in (nodes[key].file, property_file(project, nodes[key]))}
    others = [file for file in files if file not in known and file.endswith(_PROJECT_SUFFIXES)]
    is_global = any(os.path.basename(file) in _SETTINGS for file in others)
    if is_global or not all(os.path.exists(os.path.join(project.root_dir, file)) for file in others):
        return set(nodes)
    if any("fixtures" in file.split(os.sep) for file in others):
        in_files |= {key for key, node in nodes.items() if node.resource_type == "unit_test"}
    if any(file.endswith(".sql") for file in others):
        uses = Uses(session)
        if any(isinstance(macro, MacroDefinition) and uses.is_implicit(macro) for macro in macros):
            return set(nodes)
        # The edit may have renamed a macro, or taken it away.
        in_files |= _leading_to(session, uses, [*macros, *uses.callers_of_unknown()], set())
    in_files &= nodes.keys()  # Groups are no part of the graph.
    return in_files | graph.descendants(in_files)


def _leading_to(session: Session, uses: Uses, pending: list[User], words: set[str]) -> set[str]:
    """`words` are the vars whose users are among `pending` already."""
    nodes, project = session.manifest.nodes, session.project
    found: set[str] = set()
    while pending:
        user = pending.pop()
        if user is None:  # The value of a var, or the query comment.
            user_words = {
                str(name) for name, value in project.vars_for(project.root.name).items() if "{" in repr(value)
            }
            pending += [each for word in user_words - words for each in uses.users_of_word(word)]
            words |= user_words
        elif user.unique_id not in found:
            found.add(user.unique_id)
            if isinstance(user, MacroDefinition):
                if uses.is_implicit(user) and not _only_names(user):
                    return set(nodes)
                pending += [mention.user for mention in uses.mentions(user)]
    called = {key for key, node in nodes.items() if not found.isdisjoint(node.depends_on.macros)}
    return (found & nodes.keys()) | called


def _only_names(macro: MacroDefinition) -> bool:
    """What such a macro decides is part of each node, and so is compared already."""
    return any(name.startswith("generate_") and name.endswith("_name") for name in spellings(macro))
