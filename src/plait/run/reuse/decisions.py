"""For each node: reuse it, or run it, say why, and record what it was built from."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from time import monotonic

from msgspec import Struct, structs

from plait.compile.compiler import Compiled
from plait.context.context import Context
from plait.context.events import Statement
from plait.context.session import Session
from plait.diagnostics import PlaitError
from plait.manifest.nodes import REFERABLE, Node
from plait.parse.caching.cache import digest
from plait.run.results import NodeResult, NodeStarted
from plait.run.reuse import definitions, grants, increments, races, records
from plait.run.reuse.inputs import Inputs, State
from plait.run.reuse.markers import Markers, key_of, row_checks
from plait.run.reuse.records import UNRECORDED, Record
from plait.run.task import Runner, Task
from plait.warehouses.changes import ChangeTracker, Key, Reading, is_file
from plait.warehouses.engine import WarehouseError
from plait.warehouses.statements import split_statements, writes_lasting

_CANDIDATE_TYPES = frozenset({*REFERABLE, "test"})


class _Captured(threading.local):
    statements: list[str] | None = None  # While this thread renders a template.


class _Decision(Struct, kw_only=True):
    reason: str = ""  # Why the node runs. It is reused if there is none.
    has_side_effects: bool = False  # Whether running it may change other relations than its own.
    record: Record | None = None  # What to keep afterwards.
    state: State | None = None  # Of its inputs before it runs.
    contents: str = ""  # Of an incremental model's table before it runs.


class Reuse:
    def __init__(self, session: Session, tracker: ChangeTracker, runner: Runner) -> None:
        self._session = session
        self._tracker = tracker
        self._runner = runner
        self._replaced = definitions.replaced_builtins(session)
        self._lock = threading.Lock()
        self._has_started = self._has_finished = False
        self._off_because = ""  # Why every node runs.
        self._running: set[str] = set()
        self._decided: dict[str, _Decision] = {}
        self._new: dict[Key, tuple[Record, State | None]] = {}
        self._lacking_definition: list[Record] = []
        self._captured = _Captured()

    def on_event(self, event: object) -> None:
        if (sent := self._captured.statements) is not None and isinstance(event, Statement):
            sent.append(event.sql)
            if self._lacking_definition and self._writes([event.sql]):
                with self._capturing():
                    self._read_definitions()
        elif isinstance(event, NodeStarted) and event.node.resource_type == "operation":
            self.finish()  # What a closing hook changes is then like anyone else's change.

    def _start(self) -> None:
        """At the first node, and so after the project's hooks."""
        with self._lock:
            if not self._has_started and not self._off_because:
                try:
                    self._load()
                except WarehouseError as problem:
                    self._off_because = f"the warehouse does not tell its settings ({problem.message.splitlines()[0]})"

    def _load(self) -> None:
        session, tracker = self._session, self._tracker
        of_the_warehouse = tracker.settings()
        nodes = [*session.manifest.of_type(*REFERABLE), *session.deferred.values()]
        # Replacing a row by an equal one moves it, and that is no change.
        unordered = {key_of(session, node) for node in nodes if node.materialized in ("incremental", "snapshot")}
        self._settings = [definitions.shared_settings(session, self._replaced, of_the_warehouse)]
        selected = [self._key(node) for key in session.selected if _is_candidate(node := session.manifest.nodes[key])]
        schemas = {key_of(session, node)[1] for node in _one_per_schema(nodes)} | {key[1] for key in selected}
        self._records = records.load(session, tracker, schemas)
        self._had_records = bool(self._records)
        is_worth_reading = partial(records.is_worth_reading, self._records)
        cache_key = definitions.cache_key(of_the_warehouse)
        self._markers = Markers(session, tracker, cache_key, unordered, is_worth_reading)
        self._inputs = Inputs(session, tracker, self._markers, self._records)
        known = [record for key in selected if tracker.describes_in_bulk and (record := self._records.get(key))]
        inputs = {key for record in known for key, _ in record.inputs if not is_file(key)}
        self._markers.describe(inputs | {record.key for record in known if record.contents})
        self._has_started = True

    def _key(self, node: Node) -> Key:
        if node.resource_type == "test":
            return (node.database or "").lower(), node.schema or "", node.unique_id
        return key_of(self._session, node)

    def must_run(self, task: Task) -> bool:
        """Decides ahead of `run`, for a test whose query is sent together with others."""
        self._start()
        if self._off_because:
            return True
        decision = self._decided[task.node.unique_id] = self._decide(task)
        return bool(decision.reason)

    def run(self, task: Task) -> NodeResult:
        node = task.node
        self._start()
        if self._off_because:
            return structs.replace(self._runner(task), remark=f"ran because {self._off_because}")
        self._running.add(node.unique_id)
        try:
            if not _is_candidate(node):
                return self._run_other(task)
            with ExitStack() as held:
                if node.materialized in ("incremental", "snapshot"):  # Its SQL depends on what another run has built.
                    held.enter_context(task.locked())
                decision = self._decided.pop(node.unique_id, None) or self._decide(task)
                if decision.reason:
                    held.enter_context(task.locked())  # Until what it built has been measured.
                    return self._run(task, decision)
            if node.hook_texts() or (node.config.get("grants") and not self._tracker.sees_grants):
                grants.apply_again(_context(task))
            return task.result("reused", message="REUSED", failures=0 if node.resource_type == "test" else None)
        finally:
            self._running.discard(node.unique_id)

    def _run_other(self, task: Task) -> NodeResult:
        if task.node.is_ephemeral:
            self._compile(task)
            return self._runner(task)
        try:
            with self._capturing() as sent:
                return self._runner(task)
        finally:
            # A unit test's query reads its fixtures, and nothing else.
            if self._writes(sent) if task.node.resource_type == "unit_test" else sent:
                self._forget_all()

    def _writes(self, texts: list[str]) -> bool:
        temporary, dialect = set[str](), self._session.dialect
        return any(writes_lasting(each, temporary) for text in texts for each in split_statements(text, dialect))

    @contextmanager
    def _capturing(self) -> Iterator[list[str]]:
        outer = self._captured.statements
        self._captured.statements = sent = list[str]()
        try:
            yield sent
        finally:
            self._captured.statements = outer

    def _compile(self, task: Task) -> tuple[Compiled, bool]:
        """And whether the template sent a statement that may have changed a relation."""
        try:
            with self._capturing() as sent:
                compiled = task.compile()
        except BaseException:
            if sent:
                self._forget_all()
            raise
        if writes := any(map(self._inputs.may_be_changed_by, sent)):
            self._forget_all()
        return compiled, writes

    def _decide(self, task: Task) -> _Decision:
        session, node, key = self._session, task.node, self._key(task.node)
        if reason := definitions.may_write_elsewhere(session, node):
            return _Decision(reason=reason, has_side_effects=True)
        always_runs = definitions.never_reused(session, node)
        is_seed, compiled = node.resource_type == "seed", None
        before = self._records.get(key)
        sql = (
            definitions.seed_digest(task, before.sql if before else "")
            if is_seed
            else definitions.plain_test_digest(session, node)
        )
        if not is_seed and (always_runs or not sql):
            compiled, writes = self._compile(task)
            if writes:
                return _Decision(reason="its template may write to the warehouse", has_side_effects=True)
            sql = digest(compiled.code)
        if node.hook_texts() and not grants.hooks_only_grant(_context(task)):
            return _Decision(reason="it has a hook that does more than grant", has_side_effects=True)
        if node.materialized in ("seed", "incremental", "snapshot"):
            own = self._markers.get(key)
            if own and own.description.has_triggers:
                return _Decision(reason="its table has a trigger, a rule or a foreign key", has_side_effects=True)
        if always_runs:
            return _Decision(reason=always_runs, has_side_effects=self._inputs.may_write(self._reading(task)))
        if not (settings := self._present_settings()):
            return _Decision(reason="the warehouse does not tell its settings", has_side_effects=True)
        record = Record(key, sql, definitions.config_digest(node), settings, is_view=node.materialized == "view")
        reason = self._difference(task, compiled, record)
        return self._prepare(task, record, reason) if reason else _Decision()

    def _present_settings(self) -> str:
        known = self._settings  # If it is forgotten during the query, the answer is forgotten with it.
        if not known:
            with suppress(WarehouseError):
                known.append(definitions.shared_settings(self._session, self._replaced, self._tracker.settings()))
        return known[0] if known else ""

    def _reading(self, task: Task) -> Reading:
        node, session = task.node, self._session
        if node.resource_type == "seed":
            return Reading()
        if definitions.reads_only_its_model(session, node):
            return Reading(names=[[key_of(session, session.manifest.nodes[node.depends_on.nodes[0]])]])
        view = self._key(node) if node.materialized == "view" else None
        return self._inputs.read(definitions.query_of(task.compile().context), view)

    def _difference(self, task: Task, compiled: Compiled | None, now: Record) -> str:
        """Why the node must run. Nothing if it is current."""
        node, before = task.node, self._records.get(now.key)
        if self._session.flags.full_refresh:
            return "--full-refresh was given"
        if before is None or before.lapse:
            return before.lapse if before else "there is no record of it"
        is_increment = increments.is_increment(compiled)
        is_first_increment = is_increment and before.was_whole
        if before.config != now.config:
            return "its config changed"
        if before.sql != now.sql and not (is_first_increment and before.sql == digest(task.full_query(may_query=True))):
            return definitions.seed_change(before.sql, now.sql) if node.resource_type == "seed" else "its SQL changed"
        if before.settings != now.settings:
            return "Plait's version, a flag, or a setting or type of the warehouse changed"
        if changed := self._inputs.difference(before):
            return changed
        if node.resource_type == "test":
            return ""
        own = self._markers.get(now.key)
        if own is None:
            return "it is not in the warehouse"
        if own.description.expires:
            return "it is set to expire"
        if own.description.definition == before.definition and self._markers.measured(now.key, own).doubt:
            return f"its table {own.doubt}"
        if (own.contents, own.description.definition) != (before.contents, before.definition):
            return "something else has rebuilt or changed it"
        if compiled is None or not is_increment or (before.is_settled and not is_first_increment):
            return ""
        decision = self._prepare(task, now, "its increment may change it")
        if now.lapse or not increments.changes_nothing(self._tracker, task, own.description.columns):
            return decision.reason
        now.contents, now.definition, now.seconds = before.contents, before.definition, before.seconds
        self._keep(now, decision.state)
        return ""

    def _prepare(self, task: Task, record: Record, reason: str) -> _Decision:
        """Measure the inputs of a node that is about to read them."""
        reading, key = self._reading(task), record.key
        keys, doubt = self._inputs.of_node(task.node, reading)
        is_increment = task.node.resource_type == "model" and increments.is_increment(task.compile())
        if key in keys and not is_increment:
            doubt = "it reads its own table"
        keys = [each for each in keys if each != key]
        state = State(doubt=doubt) if doubt else self._inputs.state(keys, columns_only=record.is_view)
        if not records.is_worth_reading(self._records, key, self._counting_seconds(state)):
            state.doubt = "counting the rows that it reads takes longer than building it"
        record.calls, record.was_whole = reading.calls, not is_increment
        if state.doubt:
            record.inputs, record.lapse = [(each, "") for each in keys], UNRECORDED
            has_side_effects = not record.is_view and self._inputs.may_write(reading)
            return _Decision(reason=state.doubt, has_side_effects=has_side_effects, record=record)
        record.inputs, task.checks = state.versions, row_checks(self._tracker, state.counted)
        own = self._markers.get(key) if is_increment and not increments.has_own_rules(task.node) else None
        contents = own.contents if own and not self._markers.measured(key, own).doubt else ""
        return _Decision(reason=reason, record=record, state=state, contents=contents)

    def _counting_seconds(self, state: State | None) -> float:
        return sum(table.size for table in state.counted.values()) / self._tracker.read_speed if state else 0

    def _run(self, task: Task, decision: _Decision) -> NodeResult:
        node, record, custom, started = task.node, decision.record, "", monotonic()
        if decision.has_side_effects:
            self._read_definitions()
        elif record and task.compiled:  # What the template called shows in its SQL.
            task.compiled.context.seen = set()
        try:
            result = races.run_checked(task, self._runner, self._tracker, record) if record else self._runner(task)
        except PlaitError:
            if record:
                self._keep(Record(record.key, lapse="its last run failed"))
            raise
        finally:
            if task.context is not None and self._replaced:
                custom = definitions.custom_step(task.context, self._replaced)
            # Rebuilding a table with a contract may rebuild those whose foreign keys point at it.
            if changed_others := decision.has_side_effects or custom or node.has_contract:
                self._forget_all()
            elif node.resource_type != "test" or not record:
                self._markers.forget([key_of(self._session, node)])
        result.remark = f"ran because {custom or decision.reason}"
        if record:
            record.seconds = round(max(0, monotonic() - started - self._counting_seconds(decision.state)), 3)
            if result.status not in ("success", "pass"):
                record.lapse = "it did not pass last time"
            elif custom:
                record.lapse = UNRECORDED
            elif not record.lapse and node.resource_type != "test":
                self._measure_output(record, decision, result)
                record.is_settled |= self._tracker.counts_written_rows and increments.wrote_nothing(result)
            self._keep(record, decision.state)
        if changed_others:
            self._read_definitions()
        return result

    def _measure_output(self, record: Record, decision: _Decision, result: NodeResult) -> None:
        own, rows = None, result.adapter_response.get("rows_affected") if result.node.materialized == "table" else None
        with suppress(PlaitError):  # The node is built, even if the run has been cancelled since.
            own = self._markers.of_built(record.key, is_view=record.is_view, rows=rows)
        if own is None or own.doubt:
            record.lapse = f"its table {own.doubt}" if own else UNRECORDED
        else:
            record.contents, record.definition = own.contents, own.description.definition
            record.is_settled = record.was_whole or decision.contents == own.contents
            if decision.state and own.stamp not in ("", own.version):  # Its checksum was taken after the commit.
                decision.state.stamps[record.key] = own.stamps

    def _keep(self, record: Record, state: State | None = None) -> None:
        before, self._records[record.key] = self._records.get(record.key), record
        # A node that always runs has nothing new to say each time, unless it has grown slower.
        if not (record.lapse and before and before.lapse == record.lapse and record.seconds < 2 * before.seconds + 1):
            self._new[record.key] = (record, state)
        if record.contents and not record.definition:
            self._lacking_definition.append(record)

    def _read_definitions(self) -> None:
        """Read the definitions of what was built, in one query, before anything else can alter them."""
        with self._lock:
            waiting = self._lacking_definition[:]
            found = self._markers.define([record.key for record in waiting]) if waiting else {}
            for record in waiting:
                record.definition = found.get(record.key, "gone")
            del self._lacking_definition[: len(waiting)]

    def _forget_all(self) -> None:
        self._markers.forget()
        self._inputs.forget_functions()
        self._settings = []  # A hook may set one, or define a type.

    def finish(self) -> None:
        if not self._has_started or self._has_finished:
            return
        session, self._has_finished = self._session, True
        session.access.resume()
        try:
            if self._new:
                self._read_definitions()
                held = [(record, state) for record, state in self._new.values() if state and not record.lapse]
                races.void_outdated(held, self._markers, self._inputs)
                kept = [record for record, _ in self._new.values()]
                records.save(session, self._tracker, kept, may_be_first=not self._had_records)
            if not self._running:  # A node that could not be cancelled may still write.
                self._markers.save()
        except PlaitError as problem:
            session.log(f"No record of this run is kept: {problem.diagnostics[0].message}", "warn")
        finally:
            session.access.release()


def _context(task: Task) -> Context:
    return Context(task.session, task.node) if task.node.resource_type == "seed" else task.compile().context


def _is_candidate(node: Node) -> bool:
    return node.resource_type in _CANDIDATE_TYPES and not node.is_ephemeral


def _one_per_schema(nodes: list[Node]) -> list[Node]:
    return list({(node.database, node.schema): node for node in nodes if not node.is_ephemeral}.values())
