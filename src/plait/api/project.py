"""`Project`: the public interface. Each method is one invocation, and imports only what it needs."""

import os
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from threading import Event
from typing import TYPE_CHECKING, Any, Unpack

from plait.api.folder import ProjectFolder
from plait.api.options import Options, Path, Words, as_tuple, make_flags
from plait.diagnostics import PlaitError
from plait.manifest.nodes import Manifest, Node
from plait.project.load import load_root

if TYPE_CHECKING:
    from plait.analysis.check import Report
    from plait.analysis.impact import Impact
    from plait.analysis.lineage import Trace
    from plait.api.profiles import Profiles
    from plait.diff.report import Diff
    from plait.generate.drafts import Generated
    from plait.metrics.requests import MetricInfo
    from plait.project.packages.install import Installed
    from plait.run.results import NodeResult, RunResults
    from plait.run.rows import Rows
    from plait.workbench.catalog import MacroInfo
    from plait.workbench.coverage import MacroCoverage
    from plait.workbench.explanation import Explanation


class MetricOptions(Options, total=False):
    group_by: Words
    where: Words  # Conditions, which name dimensions as in `{{ Dimension('order__status') }}`.
    order_by: Words
    limit: int | None
    start_time: str | date | None
    end_time: str | date | None
    saved_query: str | None


class Project(ProjectFolder):
    """A dbt project in a folder.

    >>> project = Project("examples/shop", target="dev", listener=print)
    >>> results = project.build("orders+", full_refresh=True)
    >>> project.query("select * from {{ ref('orders') }}").to_pandas()

    Options given here hold for every call, and each call may add its own. A mistake in the project or the options
    raises `PlaitError`; a node that fails is a result. `listener` is called with each event, on the working thread.
    Calls on one `Project` take turns, and each reuses what is unchanged of the last parse.
    """

    def parse(self, **options: Unpack[Options]) -> Manifest:
        """Read the project, and write target/manifest.json."""
        with self.open("parse", **options) as invocation:
            invocation.write_manifest()
            return invocation.manifest

    def select(self, select: Words = (), **options: Unpack[Options]) -> list[Node]:
        """The nodes that `plait ls` lists."""
        from plait.api.listing import list_nodes

        with self.open("list", select=select, **options) as invocation:
            return list_nodes(invocation)

    def build(self, select: Words = (), **options: Unpack[Options]) -> "RunResults":
        """Run seeds, models, snapshots and tests in order. A failed test skips what is downstream of it."""
        return self._run("build", select=select, **options)

    def run(self, select: Words = (), **options: Unpack[Options]) -> "RunResults":
        return self._run("run", select=select, **options)

    def seed(self, select: Words = (), **options: Unpack[Options]) -> "RunResults":
        return self._run("seed", select=select, **options)

    def snapshot(self, select: Words = (), **options: Unpack[Options]) -> "RunResults":
        return self._run("snapshot", select=select, **options)

    def test(self, select: Words = (), **options: Unpack[Options]) -> "RunResults":
        return self._run("test", select=select, **options)

    def clone(self, select: Words = (), **options: Unpack[Options]) -> "RunResults":
        """Copy the relations of the manifest in `state` into this target."""
        return self._run("clone", select=select, **options)

    def freshness(self, select: Words = (), **options: Unpack[Options]) -> "RunResults":
        """Check sources against their thresholds. A result's `details` hold the times."""
        return self._run("freshness", select=select, **options)

    def compile(self, select: Words = (), **options: Unpack[Options]) -> "RunResults":
        """Render nodes without building them. Each result has its `compiled_code`."""
        return self._run("compile", select=select, **options)

    def show(self, select: Words, *, limit: int = 5, **options: Unpack[Options]) -> "RunResults":
        """Run nodes' queries without building them. Each result has its `rows`; a `limit` of -1 gives all."""
        given: dict[str, Any] = {"indirect_selection": "empty", **options}
        return self._run("show", select=select, **given, arguments={"limit": limit})

    def render(self, template: str, **options: Unpack[Options]) -> str:
        """The SQL for a template, as if it were a model of the project."""
        from plait.api.running import run_inline

        with self.open("compile", **options) as invocation:
            return _only(run_inline(invocation, template)).compiled_code or ""

    def query(self, sql: str, *, limit: int = -1, render: bool = True, **options: Unpack[Options]) -> "Rows":
        """The rows of a query, which may use Jinja. Without `render`, any statement is sent as it stands."""
        from plait.api.running import run_direct, run_inline

        with self.open(
            "show", **options, arguments={"limit": limit, "inline_direct": None if render else sql}
        ) as invocation:
            rows = _only(run_inline(invocation, sql) if render else run_direct(invocation)).rows
        assert rows is not None
        return rows

    def query_metrics(self, metrics: Words = (), **options: Unpack[MetricOptions]) -> "Rows":
        """`project.query_metrics("revenue", group_by="metric_time__month")`. It needs the `metrics` extra."""
        from plait.api.metrics import make_query, metric_rows

        query = make_query(metrics, rest := dict(options))
        with self.open("show", **rest) as invocation:
            return metric_rows(invocation, query)

    def explain_metrics(self, metrics: Words = (), **options: Unpack[MetricOptions]) -> str:
        """The SQL that `query_metrics` would run."""
        from plait.api.metrics import make_query, metric_sql

        query = make_query(metrics, rest := dict(options))
        with self.open("show", **rest) as invocation:
            return metric_sql(invocation, query)

    def metrics(self, names: Words = (), **options: Unpack[Options]) -> "list[MetricInfo]":
        """All metrics, or the named ones, each with its dimensions."""
        from plait.api.metrics import list_metrics, names_in

        with self.open("show", **options) as invocation:
            return list_metrics(invocation, names_in(names))

    def call(self, macro: str, /, *args: Any, **kwargs: Any) -> Any:
        """What a macro returns. If it succeeds, its open transaction is committed."""
        from plait.api.running import run_macro

        with self.open("run-operation") as invocation:
            return _only(run_macro(invocation, macro, args, kwargs)).value

    def run_operation(
        self, macro: str = "", args: Mapping[str, Any] | None = None, *, sql: str = "", **options: Unpack[Options]
    ) -> "RunResults":
        """Like `call`, or for `sql`, but a failure is a result and the artifacts are written."""
        from plait.api.running import run_operation

        arguments = {"sql": sql} if sql else {"macro": macro, "args": dict(args or {})}
        with self.open("run-operation", **options, arguments=arguments) as invocation:
            return run_operation(invocation)

    def retry(self, **options: Unpack[Options]) -> "RunResults":
        """Run what the last command failed, skipped or never reached, with that command's options."""
        from plait.api.retrying import plan_retry
        from plait.api.running import run_command, run_operation
        from plait.run.results import RunResults

        given: dict[str, Any] = self.options | dict(options)
        with self.open("retry", **options) as invocation:
            folder = os.path.join(invocation.project.root_dir, given.get("state") or invocation.project.target_path)
            retry = plan_retry(folder, invocation.project.target_path, given)
        if retry.unfinished == {}:
            return RunResults()
        with self.open(retry.which, **{"state": None} | retry.options) as invocation:
            if retry.which == "run-operation":
                return run_operation(invocation)
            return run_command(invocation, retry.unfinished)

    def check(self, select: Words = (), *, files: Iterable[Path] = (), **options: Unpack[Options]) -> "Report":
        """Find what a build would fail on, without building. With `files`, in all that those affect."""
        from plait.api.analysis import check

        with self.open("build", select=select, **options) as invocation:
            return check(invocation, [os.fspath(file) for file in files])

    def lineage(
        self, subject: str, *, downstream: bool = False, depth: int | None = None, **options: Unpack[Options]
    ) -> "Trace":
        """Where a column, as `model.column`, comes from or goes to."""
        from plait.api.analysis import lineage

        with self.open("build", **options) as invocation:
            return lineage(invocation, subject, downstream=downstream, depth=depth)

    def impact(self, **options: Unpack[Options]) -> "Impact":
        """What the changes since `base` or `state` reach."""
        from plait.api.analysis import impact

        with self.open("build", **options) as invocation:
            return impact(invocation)

    def diff(
        self,
        select: Words = (),
        *,
        relations: Words = (),
        against: str | None = None,
        key: Words = (),
        ignore: Words = (),
        where: str = "",
        tolerance: float = 1e-12,
        examples: int = 3,
        estimate: bool = False,
        **options: Unpack[Options],
    ) -> "Diff":
        """What the changes since `base` or `state` do to the rows. Or how two `relations`, or two targets, differ."""
        from plait.api.diffing import column_names, diff
        from plait.diff.report import Settings

        settings = Settings(column_names(key), column_names(ignore), where, tolerance, examples, estimate)
        return diff(self, relations, against, settings, {"select": select, **options})

    def profile(self, select: Words, **options: Unpack[Options]) -> "Profiles":
        """Measures, histograms and top values for each column of the selected nodes."""
        from plait.api.profiles import profile_selected

        with self.open("profile", select=select, **options) as invocation:
            return profile_selected(invocation)

    def generate_sources(
        self,
        schemas: Words = (),
        *,
        database: str | None = None,
        name: str | None = None,
        tables: Words = (),
        **options: Unpack[Options],
    ) -> "Generated":
        """The YAML that declares schemas' tables as sources. Nothing is written until the result's `save`."""
        from plait.api.generating import sources

        with self.open("compile", **options) as invocation:
            return sources(invocation, as_tuple(schemas), database, name, as_tuple(tables))

    def generate_staging(self, select: Words = (), **options: Unpack[Options]) -> "Generated":
        """A staging model for each selected source that no model reads."""
        from plait.api.generating import staging

        with self.open("compile", select=select, **options) as invocation:
            return staging(invocation)

    def generate_properties(
        self, select: Words = (), *, contract: bool = False, tests: bool = False, **options: Unpack[Options]
    ) -> "Generated":
        """The columns, descriptions and, on request, contracts and data tests that the nodes' YAML lacks."""
        from plait.api.generating import properties

        with self.open("build", select=select, **options) as invocation:
            return properties(invocation, contract=contract, tests=tests)

    def generate_unit_test(self, model: str, *, name: str | None = None, **options: Unpack[Options]) -> "Generated":
        """A unit test to start from."""
        from plait.api.generating import unit_test

        with self.open("compile", **options) as invocation:
            return unit_test(invocation, model, name)

    def explain(self, name: str, **options: Unpack[Options]) -> "Explanation":
        """How one node's SQL came about: its macro calls, vars and queries."""
        from plait.api import workbench

        return workbench.explain(self, name, **options)

    def macros(
        self, text: str = "", *, everything: bool = False, unused: bool = False, **options: Unpack[Options]
    ) -> "list[MacroInfo]":
        """The root project's macros, or those that `text` is found in."""
        from plait.api import workbench

        return workbench.macros(self, text, everything=everything, unused=unused, **options)

    def coverage(self, select: Words = (), **options: Unpack[Options]) -> "tuple[RunResults, list[MacroCoverage]]":
        """Run tests, and say which macros and branches they reach."""
        from plait.api.workbench import coverage

        with self.open("test", select=select, **options) as invocation:
            return coverage(invocation)

    def watch(
        self, which: str, select: Words = (), *, stop: Event | None = None, **options: Unpack[Options]
    ) -> "Iterator[RunResults | PlaitError | None]":
        """Run `build`, `test` or `compile`, and after each save what the edit affects, until `stop` is set."""
        from plait.api import workbench

        return workbench.watch(self, which, select=select, stop=stop, **options)

    def invoke(self, which: str, **arguments: Any) -> "RunResults":
        """A command that runs nodes, by name, with this project's options and the arguments that only it has."""
        return self._run(which, arguments=arguments)

    def deps(
        self, *, upgrade: bool = False, lock: bool = False, add: str | None = None, source: str = "hub"
    ) -> "list[Installed]":
        """Install the declared packages. `add`, as `name@version`, is declared first; `lock` installs nothing."""
        from plait.api.packages import install_packages

        flags = make_flags("deps", self.options)
        return install_packages(
            self.path, flags, self.listener, self.scrub, upgrade=upgrade, lock=lock, add=add, source=source
        )

    def clean(self, *, inside_only: bool = True) -> list[str]:
        """Delete the folders in `clean-targets`, and return those that existed."""
        from plait.api.cleaning import clean

        flags = make_flags("clean", self.options)
        return clean(load_root(self.path, flags), flags.target_path, inside_only=inside_only)

    def _run(self, which: str, **options: Any) -> "RunResults":
        from plait.api.running import run_command

        with self.open(which, **options) as invocation:
            return run_command(invocation)


def _only(results: "RunResults") -> "NodeResult":
    [result] = results
    if result.failed:
        raise PlaitError(*result.diagnostics)
    return result
