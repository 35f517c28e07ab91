"""Every option that commands share, as a table. Each flag of dbt Core works, has no effect here, or is refused."""

import os
from functools import cache, partial
from typing import Any, Literal

import click
from msgspec import Struct

from plait.project.flags import INDIRECT_MODES
from plait.version import VERSION_TEXT

LOG_LEVELS = ("debug", "info", "warn", "error", "none")
LOG_FORMATS = ("text", "debug", "json", "default")


class Mapping(click.ParamType):  # type: ignore[type-arg]
    name = "yaml"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> dict[str, Any]:
        from plait.diagnostics import PlaitError
        from plait.files.yaml import YamlFile

        try:
            data = YamlFile(value, "").data
        except PlaitError:
            data = value
        if not isinstance(data, dict | None):
            self.fail("write a YAML mapping in quotes, such as '{key: value}'.")
        # `{day:2}` is valid YAML for a key `day:2`, which nobody means.
        if data and any(":" in str(key) and item is None for key, item in data.items()):
            self.fail("put a space after each colon, as in '{key: value}'.")
        return data or {}


class Option(Struct, frozen=True):
    """`kind` is a switch, one value, several words after one flag, a tuple of choices or a click type."""

    declaration: str
    help: str
    kind: Literal["switch", "words"] | tuple[str, ...] | Any = "switch"
    metavar: str | None = None
    from_environment: bool = True  # As DBT_ENGINE_<NAME> or DBT_<NAME>.
    effect: Literal["works", "none", "refused"] = "works"

    @property
    def spellings(self) -> list[str]:
        return self.declaration.replace("/", " ").split()

    @property
    def takes_value(self) -> bool:
        return self.kind != "switch"


def _no_effect(declaration: str, reason: str, kind: Any = "switch") -> Option:
    return Option(declaration, reason, kind, from_environment=False, effect="none")


def _refused(declaration: str, reason: str, kind: Any = "switch") -> Option:
    return Option(declaration, reason, kind, effect="refused")


def _both(name: str) -> str:
    return f"--{name}/--no-{name}"


_COUNT = click.IntRange(min=1)
_PARSER = "Plait has one parser."
_CACHE = "Plait lists a schema only when it needs to."
_QUIET = "Plait has no such output."

_GLOBAL = {
    "project_dir": Option("--project-dir", "The project's folder. Default: the nearest one upwards.", str, "DIR"),
    "profiles_dir": Option(
        "--profiles-dir", "Where profiles.yml is. Default: here, then ~/.dbt, then the project.", str, "DIR"
    ),
    "profile": Option("--profile", "Use this profile instead of the project's.", str, "NAME"),
    "target": Option("--target -t", "Use this target of the profile.", str, "NAME"),
    "target_path": Option("--target-path", "Where artifacts go. Default: target.", str, "DIR"),
    "use_dbt_adapter": Option(
        _both("use-dbt-adapter"),
        "Run dbt's Python adapter, even where Plait has an engine. Or set PLAIT_USE_DBT_ADAPTER.",
        from_environment=False,
    ),
    "allow": Option("--allow", "Turn off the safety check with this code.", "words", "CODE...", from_environment=False),
    "state": Option("--state", "The folder of an earlier run's artifacts.", str, "DIR"),
    "base": Option("--base", "Compare with this git commit, rather than with --state's manifest.", str, "REF", False),
    "defer": Option(_both("defer"), "Let a ref to something not built here read the state's relation."),
    "defer_state": Option("--defer-state", "Defer to this folder's manifest, rather than --state's.", str, "DIR"),
    "favor_state": Option(_both("favor-state"), "Defer for every unselected node, even one that is built here."),
    "indirect_selection": Option("--indirect-selection", "Which tests come with a selected node.", INDIRECT_MODES),
    "fail_fast": Option(_both("fail-fast") + " -x", "Stop at the first failure, and cancel what is running."),
    "single_threaded": Option(_both("single-threaded"), "The same as --threads 1."),
    "warn_error": Option(_both("warn-error"), "Treat warnings as errors."),
    "warn_error_options": Option("--warn-error-options", "Lists of warnings under error, warn and silence.", Mapping()),
    "version_check": Option(_both("version-check"), "Check require-dbt-version. Default: on."),
    "partial_parse": Option(_both("partial-parse"), "Use the parse cache. Default: on."),
    "write_json": Option(_both("write-json"), "Write manifest.json and run_results.json. Default: on."),
    "quiet": Option(_both("quiet") + " -q", "Show only errors, results and what print() says."),
    "debug": Option(_both("debug") + " -d", "Show debug messages, every SQL statement among them."),
    "print": Option(_both("print"), "Show what print() says. Default: on."),
    "use_colors": Option(_both("use-colors"), "Colour output. Default: on a terminal, unless NO_COLOR is set."),
    "log_level": Option("--log-level", "The least grave message to show. Default: info.", LOG_LEVELS),
    "log_format": Option("--log-format", "json gives one event of dbt's on each line.", LOG_FORMATS),
    "log_path": Option("--log-path", "The folder of dbt.log. Default: logs.", str, "DIR"),
    "log_level_file": Option("--log-level-file", "--log-level for dbt.log. Default: debug.", LOG_LEVELS),
    "log_format_file": Option("--log-format-file", "--log-format for dbt.log. Default: debug.", LOG_FORMATS),
    "log_file_max_bytes": Option("--log-file-max-bytes", "Start a new dbt.log past this size. Default: 10 MB.", int),
    "maximum_seed_size_mib": Option(
        "--maximum-seed-size-mib", "A larger seed's checksum is its path. Default: 1.", int
    ),
    "populate_cache": _no_effect(_both("populate-cache"), _CACHE),
    "cache_selected_only": _no_effect(_both("cache-selected-only"), _CACHE),
    "log_cache_events": _no_effect(_both("log-cache-events"), _QUIET),
    "hints_enabled": _no_effect(_both("hints-enabled"), _QUIET),
    "show_all_deprecations": _no_effect(_both("show-all-deprecations"), _QUIET),
    "show_resource_report": _no_effect(_both("show-resource-report"), _QUIET),
    "printer_width": _no_effect("--printer-width", "Lines are not padded.", int),
    "use_colors_file": _no_effect(_both("use-colors-file"), "The log file is never coloured."),
    "send_anonymous_usage_stats": _no_effect(_both("send-anonymous-usage-stats"), "Plait sends no statistics."),
    "static_parser": _no_effect(_both("static-parser"), _PARSER),
    "use_experimental_parser": _no_effect(_both("use-experimental-parser"), _PARSER),
    "use_v2_parser": _no_effect(_both("use-v2-parser"), _PARSER),
    "v2_parser": _no_effect("--v2-parser", _PARSER, str),
    "partial_parse_file_path": _no_effect("--partial-parse-file-path", "Plait has its own cache.", str),
    "partial_parse_file_diff": _no_effect(_both("partial-parse-file-diff"), "Plait has its own cache."),
    "use_fast_test_edges": _no_effect(_both("use-fast-test-edges"), "Tests gate their descendants without edges."),
    "sqlparse": _no_effect("--sqlparse", "Plait does not use sqlparse.", str),
    "include_saved_query": _no_effect(_both("include-saved-query"), "`build` always lists saved queries."),
    "export_saved_queries": _no_effect(_both("export-saved-queries"), "dbt Core does not export them either."),
    "record_timing_info": _refused("--record-timing-info -r", "Use `python -m cProfile`.", str),
    "deprecated_defer": _refused("--deprecated-defer", "Use --defer."),
    "deprecated_print": _refused("--deprecated-print --deprecated-no-print", "Use --print or --no-print."),
    "deprecated_state": _refused("--deprecated-state", "Use --state.", str),
    "deprecated_favor_state": _refused("--deprecated-favor-state", "Use --favor-state.", str),
    "macro_debugging": _refused(_both("macro-debugging"), "Use `plait console` or `plait explain`."),
    "upload_to_artifacts_ingest_api": _refused(_both("upload-to-artifacts-ingest-api"), "Plait uploads nothing."),
    "snowflake_projects_otel": _refused(_both("snowflake-projects-otel"), "Plait sends no traces."),
}
GLOBAL = tuple(_GLOBAL)
SELECTION = ("select", "exclude", "selector")
TYPES = ("resource_types", "exclude_resource_types")
WINDOW = ("event_time_start", "event_time_end", "sample")

OPTIONS = _GLOBAL | {
    "vars": Option("--vars", "Values for var(), such as '{day: 2}'.", Mapping(), from_environment=False),
    "threads": Option("--threads", "How many nodes run at once.", _COUNT, "N", from_environment=False),
    "select": Option("--select -s --models --model -m", "The nodes to include.", "words", "NODES...", False),
    "exclude": Option("--exclude", "The nodes to leave out.", "words", "NODES...", from_environment=False),
    "selector": Option("--selector", "A selection from selectors.yml.", str, "NAME", from_environment=False),
    "resource_types": Option("--resource-type --resource-types", "Only these types of node.", "words", "TYPE..."),
    "exclude_resource_types": Option(
        "--exclude-resource-type --exclude-resource-types", "Not these types of node.", "words", "TYPE..."
    ),
    "full_refresh": Option("--full-refresh -f", "Rebuild incremental models and seeds from nothing."),
    "empty": Option(_both("empty"), "Read no rows from refs and sources: a dry run."),
    "sample": Option("--sample", "Read a window of event time: '3 days', or '{start: ..., end: ...}'.", str, "WINDOW"),
    "event_time_start": Option("--event-time-start", "The first moment for microbatch models, in UTC.", str, "TIME"),
    "event_time_end": Option("--event-time-end", "The moment before which they end.", str, "TIME"),
    "store_failures": Option("--store-failures", "Keep each test's failing rows in a table."),
    "reuse": Option(_both("reuse"), "Skip nodes that are provably current.", from_environment=False),
    "local": Option(
        "--local", "Run unit tests and macro tests on an in-memory DuckDB, with no connection.", from_environment=False
    ),
    "introspect": Option(_both("introspect"), "Let templates query the warehouse. Default: on."),
    "inject_ephemeral_ctes": Option(
        _both("inject-ephemeral-ctes"), "Put ephemeral models into the SQL. Default: on.", from_environment=False
    ),
}
# Names that dbt has deprecated but still reads.
OLD_VARIABLES = {"defer": "DEFER_TO_STATE", "favor_state": "FAVOR_STATE_MODE", "state": "ARTIFACT_STATE_PATH"}
version_option = partial(click.version_option, "", "--version", "-V", "-v", message=VERSION_TEXT)


class Words(click.Option):
    """Takes every word up to the next option: `--select a b`."""


def variables(name: str) -> list[str]:
    suffixes = [name.upper(), *filter(None, [OLD_VARIABLES.get(name)])] if OPTIONS[name].from_environment else []
    return [prefix + suffix for suffix in suffixes for prefix in ("DBT_ENGINE_", "DBT_")]


@cache
def click_option(name: str) -> click.Option:
    """An option that is `None`, or empty, when it is not given."""
    option = OPTIONS[name]
    declarations = [*option.declaration.split(), name]
    shared: dict[str, Any] = {
        "help": option.help,
        "envvar": variables(name) or None,
        "metavar": option.metavar,
        "hidden": option.effect != "works",
        "expose_value": option.effect == "works",
        "callback": _refuse if option.effect == "refused" else None,
    }
    if option.kind == "switch":
        return click.Option(declarations, is_flag=True, default=None, **shared)
    if option.kind == "words":
        complete = _complete_nodes if name in SELECTION else None
        return Words(declarations, multiple=True, shell_complete=complete, **shared)
    kind = click.Choice(option.kind, case_sensitive=False) if isinstance(option.kind, tuple) else option.kind
    return click.Option(declarations, type=kind, default=None, **shared)


def find_project_dir() -> str:
    """The nearest folder upwards that holds a project, or else the working directory."""
    folder = start = os.getcwd()
    while not os.path.isfile(os.path.join(folder, "dbt_project.yml")):
        folder, below = os.path.dirname(folder), folder
        if folder == below:
            return start
    return folder


def _refuse(context: click.Context, parameter: click.Parameter, value: Any) -> None:
    if value and not context.resilient_parsing:
        raise click.UsageError(f"Plait does not support {parameter.opts[0]}. {OPTIONS[str(parameter.name)].help}")


def _complete_nodes(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    from plait.cli.commands.completion import node_names

    return node_names(context.params.get("project_dir") or find_project_dir(), typed)
