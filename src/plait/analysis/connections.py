"""The warehouse as a command that builds nothing sees it: it may be out of reach, or not exist yet."""

import threading

from plait.analysis.facts import Columns
from plait.context.output import OutputSink
from plait.context.queries.access import Access
from plait.diagnostics import Diagnostic, PlaitError
from plait.project.load import LoadedProject
from plait.warehouses.context import EngineContext
from plait.warehouses.engine import Connection


class Unreachable(PlaitError):
    pass


class OptionalAccess(Access):
    """It tries a failed connection only once. An embedded engine then answers from an empty database."""

    def __init__(self, project: LoadedProject, output: OutputSink, *, is_forbidden: bool) -> None:
        super().__init__(project, output)
        self.unreachable = "--no-introspect forbids asking it." if is_forbidden else ""
        self.has_no_engine = is_forbidden and project.engine.empty_output is None
        self._trying = threading.Lock()

    def _connect(self) -> Connection:
        with self._trying:
            while self._warehouse is None and not self.has_no_engine:
                try:
                    self._open_empty()
                    return super()._connect()
                except PlaitError as problem:
                    self.has_no_engine = bool(self.unreachable) or self._project.engine.empty_output is None
                    self.unreachable = self.unreachable or problem.diagnostics[0].message.partition("\n")[0]
        if self.has_no_engine:
            raise Unreachable(Diagnostic("unreachable", self.unreachable))
        return super()._connect()

    def _open_empty(self) -> None:
        project, engine = self._project, self._project.engine
        if engine.empty_output and (
            output := engine.empty_output(project.profile.output, project.root_dir, bool(self.unreachable))
        ):
            self._warehouse = engine.open(output, project.root_dir)

    def require_target(self, context: EngineContext) -> None:
        """For a question that an empty database would answer wrongly."""
        if not self.unreachable:
            self.connection(context)
        if self.unreachable:
            raise Unreachable(Diagnostic("unreachable", self.unreachable))

    def describe(self, context: EngineContext, query: str) -> Columns | None:
        connection = self.connection(context)
        self.report(context, f"-- Described, and not run:\n{query}")
        return connection.describe(query)
