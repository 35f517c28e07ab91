"""A command's events and its outcome, as lines for the terminal."""

from collections import Counter
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

import click

from plait.api.collection import resume_collection
from plait.api.invocation import Loaded
from plait.cli.logs import Line
from plait.cli.terminal import DEFAULTS, Terminal
from plait.context.events import Message, Statement
from plait.context.names.debugging import Breakpoint
from plait.diagnostics import Diagnostic, PlaitError
from plait.diagnostics.text import counted
from plait.manifest.nodes import Manifest
from plait.version import DBT_VERSION, __version__

if TYPE_CHECKING:
    from plait.cli.reporting import Reporter
    from plait.run.results import RunResults

_MESSAGE_EVENTS = {"info": "JinjaLogInfo", "debug": "JinjaLogDebug", "print": "PrintEvent"}
_COUNTED = {"model": "", "seed": "", "snapshot": "", "test": "data ", "unit_test": "", "source": "", "exposure": ""}


class Output(Terminal):
    """`hear` is the project's listener."""

    def hear(self, event: object) -> None:
        if isinstance(event, Statement):
            data = {"conn_name": event.unique_id, "sql": event.sql}
            self.write(Line(f"On {event.unique_id or 'master'}: {event.sql}", "debug", "SQLQuery", lambda: data))
        elif isinstance(event, Message) and event.level == "print":
            if self._settings["print"]:
                self._print(Line(event.text, "print", "PrintEvent"), self.stream)
        elif isinstance(event, Message):
            self.write(Line(event.text, event.level, _MESSAGE_EVENTS.get(event.level, "Note")))
        elif isinstance(event, Diagnostic):
            self.diagnostics([event])
        elif isinstance(event, Loaded):
            self._begin(event)
        elif isinstance(event, Manifest):
            resume_collection(len(event.nodes))
            self.write(Line(_found(event), "info" if self._banner else "debug", "FoundStats"))
        elif isinstance(event, Breakpoint):
            from plait.cli.prompt import pause

            pause(self, event)
        else:
            self.reporter.hear(event)

    @cached_property
    def reporter(self) -> "Reporter":
        from plait.cli.reporting import Reporter

        return Reporter(self, lines=self._banner)

    def summary(self, results: "RunResults") -> int:
        """Close a run with its failures and dbt's tally, and return the exit code."""
        self.reporter.summarize(results)
        return results.exit_code

    def conclude(self, command: str, work: Callable[[], int | None]) -> int:
        """Run a command's body. Whatever it raises becomes a message and an exit code."""
        code = 2
        try:
            code = work() or 0
        except PlaitError as problem:
            self.errors(problem.diagnostics, "MainEncounteredError")
        except KeyboardInterrupt:
            self.say("Interrupted.", "error")
        except (click.ClickException, click.Abort):
            raise
        except Exception as problem:
            from plait.run.task import internal_error

            self._open_log(self._given["log_path"])  # The fault may have come before the project was loaded.
            fault = internal_error(problem, lambda trace: self.hear(self.scrub(trace)))
            self.diagnostics([fault], "MainEncounteredError")
        finally:
            self.stop_progress()
            data = {"command": f"plait {command}", "success": code == 0}
            self.write(
                Line(f"`plait {command}` ended with exit code {code}", "debug", "CommandCompleted", lambda: data)
            )
            if self._file:
                self._file.close()
        return code

    def _begin(self, loaded: Loaded) -> None:
        is_first, self._invocation_id = not self._invocation_id, loaded.invocation_id
        self._settle({key: value for key, value in loaded.project_flags.items() if key in DEFAULTS})
        if not is_first:
            return
        self._open_log(loaded.log_path)
        text = f"Running with plait={__version__} (dbt={DBT_VERSION}) on {loaded.adapter_type}"
        data = {"version": f"={DBT_VERSION}", "log_version": 3}
        self.write(Line(text, "info" if self._banner else "debug", "MainReportVersion", lambda: data))


def _found(manifest: Manifest) -> str:
    counts = Counter(node.resource_type for node in manifest.nodes.values())
    parts = [counted(counts[kind], lead + kind.replace("_", " ")) for kind, lead in _COUNTED.items() if counts[kind]]
    return f"Found {', '.join(parts) or 'no models'}"
