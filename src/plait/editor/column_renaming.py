"""Rename a model's column, there and wherever it is read. Downstream it changes for as long as it keeps its name.

The reader of SQL finds the places: with a parent's column renamed, each use of the old name is an unknown column.
"""

from collections.abc import Iterable, Iterator
from itertools import filterfalse

from msgspec import structs
from sqlglot import exp

from plait.analysis.analyzer import BUILT_FROM_SQL, Query
from plait.analysis.facts import Facts, Origin, folded
from plait.analysis.lineage import columns_of
from plait.analysis.suggestions import suggestion
from plait.diagnostics import Place, PlaitError
from plait.editor import columns
from plait.editor.column_settings import Edits, Properties, config_naming, in_config_calls, semantic_expressions
from plait.editor.equivalence import counterparts, refusal, require_no_new, require_same_sql, respelling
from plait.editor.snapshot import Snapshot, span_in, start_of
from plait.editor.workspace import Workspace, findings
from plait.files.changes import Change, Span, edited
from plait.manifest.nodes import Node
from plait.workbench.jinja_names import strings, tags

_MARK = "plait_mark_"


class _Unseen(PlaitError):
    """A refusal for want of columns that the warehouse may know."""


def rename_column(workspace: Workspace, model: Node, old: str, new: str) -> Change:
    """It connects only if the project's files do not tell enough."""
    try:
        return _rename(workspace, model, old, new)
    except _Unseen:
        with workspace.connected() as connected:
            return _rename(connected, connected.current().nodes[model.unique_id], old, new)


def _rename(workspace: Workspace, model: Node, old: str, new: str) -> Change:
    before = workspace.current()
    reached = {model.unique_id, *before.graph.descendants([model.unique_id])}
    before.analyzer.analyze(reached)
    table = before.analyzer.table(model.unique_id)
    if model.resource_type != "model" or not before.is_own(model.file):
        raise refusal("only a column of the project's own models can be renamed.", Place(model.file))
    if not table.find(old):
        hint = suggestion(old, table.names)
        refused = refusal(f"`{model.name}` has no column `{old}` that Plait can see.", hint=hint)
        raise _Unseen(*refused.diagnostics) if table.gap else refused
    renamer = _Renamer(before, model, old, new, reached)
    if (defining := renamer.defining()) is None:
        return _rename_in_parent(workspace, model, old, new)
    change = renamer.change(defining)
    renamer.verify(workspace.after(change))
    return change


def _rename_in_parent(workspace: Workspace, model: Node, old: str, new: str) -> Change:
    """For a column that `*` hands on."""
    snapshot = workspace.current()
    outputs = {name.lower(): origins for name, origins in columns_of(snapshot.analyzer, model.unique_id).items()}
    match outputs.get(old.lower()):
        case [(key, name)] if name.lower() == old.lower() and key.startswith("model.") and key != model.unique_id:
            parent = snapshot.nodes[key]
            change = _rename(workspace, parent, old, new)
            change.notes.append(f"`{model.name}` only hands the column on, so it is renamed in `{parent.name}` too.")
            return change
    hint = "List it in the query, or give it an alias there."
    raise refusal(f"`{model.name}` does not write out the name `{old}`.", Place(model.file), hint)


class _Renamer:
    def __init__(self, snapshot: Snapshot, model: Node, old: str, new: str, reached: set[str]) -> None:
        self.snapshot, self.model, self.old, self.new, self.reached = snapshot, model, old.lower(), new, reached
        self.holders: set[str] = set()  # The nodes whose own column is renamed.
        self.trial = snapshot.fresh_analyzer()
        self.trial.inherit(snapshot.analyzer, snapshot.nodes.keys() - reached)

    def change(self, defining: Edits) -> Change:
        change, snapshot = Change(), self.snapshot
        for node in [snapshot.nodes[key] for key in snapshot.graph.order if key in self.reached]:
            is_reader = not self.holders.isdisjoint(node.depends_on.nodes)
            if is_reader:
                self._require_clear(node)
            if node is self.model or (is_reader and node.raw_code and not node.is_in_yaml):
                edits = defining if node is self.model else self._following(node)
                change.edits |= edits
                change.notes += self._in_other_branches(node, edits)
            elif node.resource_type in BUILT_FROM_SQL:
                self.trial.read([node])
            if node is self.model or is_reader:
                if self.trial.table(node.unique_id).find(self.new):
                    self.holders.add(node.unique_id)
                    change.edits |= in_config_calls(snapshot, node, self.old, self.new)
                change.notes += self._notes(node)
        change.edits |= Properties(snapshot, self.holders, self.old, self.new).edits()
        for path in filterfalse(snapshot.is_own, change.files):
            raise refusal("an installed package reads the column, and `deps` would undo an edit there.", Place(path))
        return change

    def verify(self, after: Snapshot) -> None:
        """Refuse unless the edited project differs in the name alone."""
        before, pairs = self.snapshot, counterparts(self.snapshot, after, {})
        for node, changed in pairs:
            self._verify_settings(node, changed)
        pairs = [pair for pair in pairs if pair[0].unique_id in self.reached]
        require_no_new(findings(before, (pair[0] for pair in pairs)), findings(after, (pair[1] for pair in pairs)))
        require_same_sql(before, after, pairs, respelling(self.old, self.new), knowing_columns=True)
        for node in [node for node, _ in pairs if not node.generic_test]:
            wiring = self._wiring(before.analyzer.facts(node.unique_id), self.old)
            if wiring != self._wiring(after.analyzer.facts(node.unique_id), self.new):
                raise refusal(f"`{node.name}` would read another column than it does now.", Place(node.file))

    def _verify_settings(self, node: Node, changed: Node) -> None:
        key, place = node.unique_id, Place(node.file)
        if key in self.holders:
            if config_naming(changed.config, self.old):
                hint = "Set it in the model's own `config()` or properties, and try again."
                raise refusal(f"the config of `{node.name}` would still name `{self.old}`.", place, hint)
        elif list(node.columns) != list(changed.columns) or (
            key not in self.reached and node.details != changed.details
        ):
            raise refusal(f"`{node.name}` would change too, as it shares YAML through an anchor.", place)
        if node.resource_type == "semantic_model" and not self.holders.isdisjoint(node.depends_on.nodes):
            sql = semantic_expressions(changed)
            words = [folded(word[0]) for word in columns.sql_words(self.snapshot, "\n".join(sql.values()))]
            if sql.keys() != semantic_expressions(node).keys() or self.old in words:
                hint = "Give its entry a `name` of its own, and try again."
                raise refusal(f"the semantic model `{node.name}` knows the column by its old name.", place, hint)

    def _wiring(self, found: Iterable[Facts], name: str) -> list[object]:
        """Which stored columns make each output and decide the rows, with the renamed one under no name."""

        def masked(origins: Iterable[Origin]) -> set[Origin]:
            return {
                (key, "" if key in self.holders and each.lower() == name.lower() else each) for key, each in origins
            }

        return [(masked(facts.indirect), [masked(output.origins) for output in facts.outputs]) for facts in found]

    def _require_clear(self, node: Node) -> None:
        """A use of the old name must show as an error, and the new name must mean nothing yet."""
        place = Place(node.file)
        is_measure = node.resource_type == "metric" and any(columns.spelt(self.old, repr(node.details)))
        if node.language != "sql" or is_measure:
            raise refusal(f"Plait cannot follow the column into `{node.name}`, which is not SQL.", place)
        for query in self.snapshot.analyzer.queries_of(node) if node.raw_code and not node.generic_test else ():
            tables = [self.snapshot.analyzer.table(read.key) for read in query.facts.reads]
            names = [name for table in tables for name in table.names]
            names += [word[0].strip("\"`'") for word in columns.sql_words(self.snapshot, query.sql)]
            if self.new.lower() in map(str.lower, names):
                raise refusal(f"`{node.name}` has something called `{self.new}` already.", place)
            gaps = [table.gap for table in tables if table.key in self.holders]
            reasons = [*query.facts.unchecked, *gaps] if node is not self.model else []
            uncertain = next(filter(None, [*reasons, query.rendered.uncertain]), "")
            if uncertain and any(columns.spelt(self.old, query.sql + " " + node.raw_code)):
                reason = f"Plait cannot follow the column through `{node.name}`, because of {uncertain}."
                raise _Unseen(*refusal(reason, place).diagnostics)
            if node is not self.model and self._stores_the_name(query):
                raise refusal(f"`{node.name}` makes a struct or JSON whose keys are the names of columns.", place)

    def _stores_the_name(self, query: Query) -> bool:
        """As a whole row in `to_json(t)` does, or `object_construct(*)`, or `struct(name)` with no alias."""
        analyzer = self.snapshot.analyzer
        for (start, end), (scope, value) in analyzer.lookups(query.node, query.sql).items():
            is_row = folded(query.sql[start:end]) in [each.name.lower() for each in scope.sources]
            has_it = any(key in self.holders and name.lower() == self.old for key, name in value.origins)
            if is_row and has_it and not value.name:
                return True
        for part in [part for tree in analyzer.trees(query.sql) for part in tree.find_all(exp.Column, exp.Star)]:
            is_argument = isinstance(part.parent, exp.Func) and not isinstance(part.parent, exp.Count | exp.Columns)
            is_field = isinstance(part.parent, exp.Struct) and part.name.lower() == self.old
            if is_field or (is_argument and part.is_star):
                return True
        return False

    def defining(self) -> Edits | None:
        """Rename the last alias that gives the column its name, or add one to the last place that lists it."""
        node = self.model
        self._require_clear(node)
        text, wanted = self.snapshot.text(node.file), _outputs(self.snapshot.analyzer.queries_of(node), self.old)
        aliases = columns.aliases(self.snapshot, node, self.old)
        for span in reversed(self._places(node)):
            end = span.end + (text[span.end : span.end + 1] in ('"', "`"))
            first = {span: self.new} if span in aliases else {Span(span.path, end, end): f" as {self.new}"}
            edits = self._followed(node, first)
            if edits and _outputs(self.trial.queries[node.unique_id], self.new) == wanted:
                return edits
        return None

    def _following(self, node: Node) -> Edits:
        followed = self._followed(node, {})
        if followed is None:
            hint = "Pass the column to the macro as an argument, and try again."
            raise refusal(f"`{node.name}` gets the name `{self.old}` from a macro or a var.", Place(node.file), hint)
        return followed

    def _followed(self, node: Node, edits: Edits) -> Edits | None:
        """These edits, and those that they make necessary. None if an unknown column is not written in the file."""
        text = self.snapshot.text(node.file)
        places = self._places(node)
        in_tags = [string for tag in tags(text) for string in strings(text, *tag)]
        quoted = [span for span in places if any(each.start() < span.start < each.end() for each in in_tags)]
        while True:
            draft = edited(text, edits.items())
            wrong = [span_in(draft, place) for place in self._unknown(self._drafted(node, edits))]
            if not wrong:
                return edits
            left = {span: _shifted(span.start, edits) for span in places if span not in edits}
            found = [span for span, at in left.items() if any(each.start <= at < each.end for each in wrong)]
            # A loop prints a name that a list further up holds.
            if not (found := found or [span for span in quoted if span in left]):
                return None
            edits = edits | dict.fromkeys(found, self.new)

    def _drafted(self, node: Node, edits: Edits) -> Node:
        text = self.snapshot.text(node.file)
        draft, start = edited(text, edits.items()), start_of(node, text)
        return structs.replace(node, raw_code=draft[start : start + len(node.raw_code) + len(draft) - len(text)])

    def _in_other_branches(self, node: Node, edits: Edits) -> Iterator[str]:
        """Each place that is left gets a mark. One that no rendering shows is for another target, or other vars."""
        text = self.snapshot.text(node.file)
        words = [word for word in columns.sql_words(self.snapshot, text) if folded(word[0]) == self.old]
        left = [span for span in self._places(node) if span not in edits and "{%" in text]
        left = [span for span in left if any(word.start() <= span.start < word.end() for word in words)]
        marks = {span: f"{_MARK}{span.start}_" for span in left}
        renderings = self.trial.renderings(self._drafted(node, marks)) if marks else []
        shown = " ".join(each.compiled.code for each in renderings if each.compiled)
        for span in [span for span, mark in marks.items() if mark not in shown]:
            place = Place.at(node.file, text, span.start)
            yield f"{place} still says `{self.old}`, in SQL that this target leaves out."

    def _unknown(self, draft: Node) -> Iterator[Place]:
        self.trial.read([draft])
        for query in self.trial.queries[draft.unique_id]:
            for each in query.facts.findings:
                if each.code == "unknown-column" and folded(query.sql[each.start : each.end]) == self.old:
                    origin = query.map.origin(each.start, each.end - each.start)
                    own = [place for place in (origin.place, *origin.stack) if place.path == draft.file]
                    yield own[0] if own else Place(draft.file)

    def _places(self, node: Node) -> list[Span]:
        text = self.snapshot.text(node.file)
        start = start_of(node, text)
        return [
            Span(node.file, *word.span()) for word in columns.spelt(self.old, text, start, start + len(node.raw_code))
        ]

    def _notes(self, node: Node) -> Iterator[str]:
        is_holder, place = node.unique_id in self.holders, Place(node.file)
        if is_holder and node.resource_type == "snapshot":
            hint = f"Select it there as `{self.old} as {self.old}`, and try again."
            raise refusal(f"the snapshot `{node.name}` keeps the column's history under its old name.", place, hint)
        if is_holder and node.materialized == "incremental":
            yield f"`{node.name}` is incremental: rename the column in its table too, or build it with --full-refresh."
        if node.resource_type == "exposure":
            yield f"The exposure `{node.name}` may use the old name."
        if any(columns.spelt(self.old, " ".join(self.snapshot.analyzer.hooks.texts_of(node)))):
            raise refusal(f"a hook of `{node.name}` names `{self.old}`, and Plait cannot follow it there.", place)


def _outputs(queries: list[Query], name: str) -> list[tuple[str, str]]:
    return [("" if each.name.lower() == name.lower() else each.name, each.formula) for each in queries[0].facts.outputs]


def _shifted(offset: int, edits: Edits) -> int:
    return offset + sum(len(text) - (span.end - span.start) for span, text in edits.items() if span.end <= offset)
