"""The table of context names, each a function of the context. Whatever a parse could depend on is noted as read."""

import os
import threading
from collections.abc import Callable, Iterator, MutableMapping
from functools import partial
from types import MethodType
from typing import Any

from plait.context.context import Context
from plait.context.names import references, stored_results
from plait.context.names.config import Config, hooks_to_run
from plait.context.names.debugging import Debug
from plait.context.names.exceptions import any_of, exceptions, try_or_compiler_error
from plait.context.names.packages import ALL_MACROS
from plait.context.names.runtime_config import VOLATILE, runtime_config
from plait.context.session import Session
from plait.context.var_copies import VarCopies
from plait.diagnostics import Diagnostic, did_you_mean, error
from plait.manifest.nodes import DocBlock
from plait.project.flags import FIXED_FLAGS
from plait.project.names import NOT_GIVEN, PLAIN_NAMES, Modules, Var, read_environment
from plait.project.rendering import var_in_yaml
from plait.templating.guards.sandbox import matching

# The fields of a node that have fields of their own, as opposed to holding a project's data.
_RECORDS = frozenset(
    {"config", "columns", "constraints", "contract", "docs", "refs", "arguments", "returns", "defer_relation"}
)
_MATCHING = ("match", "fullmatch", "search", "findall", "finditer", "split", "sub", "subn")


class _View:
    """An object that templates get. What it knows is out of their reach, under a name that starts with `_`."""

    def __init__(self, context: Context) -> None:
        self._context = context


class ContextView(_View, MutableMapping[str, Any]):
    """`context`: the live names, without the Python attributes of the object that holds them."""

    def __getitem__(self, name: str) -> Any:
        if not isinstance(name, str):
            raise KeyError(name)
        return self._context[name]

    def __setitem__(self, name: str, value: Any) -> None:
        self._context[name] = value

    def __delitem__(self, name: str) -> None:
        self._context.pop(name, None)

    def __iter__(self) -> Iterator[str]:
        self._context.seen.add(ALL_MACROS)
        return (name for name in self._context.names() if name in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return True


class Builtins(ContextView):
    """`builtins`: the context's own names, even where a macro has taken one."""

    def __getitem__(self, name: str) -> Any:
        self._context.seen.add(name)
        return self._context.builtin(name)

    def __iter__(self) -> Iterator[str]:
        return (name for name in (*NAMES, *PLAIN_NAMES) if name in self)


class FlagsView(_View):
    def __getattr__(self, name: str) -> Any:
        value = flag_value(self._context.session, name) if name.isupper() else NOT_GIVEN
        if value is NOT_GIVEN:
            raise AttributeError(name)
        self._context.seen.add(f"flag:{name}")
        return value


class _Ref(_View):
    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return references.ref(self._context, *args, **kwargs)

    @property
    def config(self) -> Any:
        return runtime_config(self._context)


class _MacroStack(_View):
    @property
    def call_stack(self) -> list[str]:
        return [macro.definition.unique_id for macro in self._context.calls]

    @property
    def depth(self) -> int:
        return len(self._context.calls)


class _Modules(Modules):
    """While nodes run, no timer watches their threads, so `re` needs a watch of its own."""

    def __getitem__(self, name: str) -> dict[str, Any]:
        names = super().__getitem__(name)
        if name == "re" and not isinstance(names["match"], partial):
            names |= {each: matching(names[each]) for each in _MATCHING}
        return names


def _modules(context: Context) -> Modules:
    kind = _Modules if context.execute else Modules
    return kind(lambda name: context.seen.add(VOLATILE) if name == "datetime" else None)


def _folders(session: Session) -> dict[str, str]:
    project = session.project
    profiles = os.path.dirname(os.path.join(project.root_dir, project.profile.path or "profiles.yml"))
    return {"project_dir": project.root_dir, "profiles_dir": profiles, "log_path": project.log_path}


def flag_value(session: Session, name: str) -> Any:
    if name in ("PROJECT_DIR", "PROFILES_DIR", "LOG_PATH"):
        return _folders(session)[name.lower()]
    if name.lower() in session.flags.__struct_fields__:
        return getattr(session.flags, name.lower())
    return session.project.flags.get(name.lower(), FIXED_FLAGS.get(name, NOT_GIVEN))


def make_var(context: Context, overrides: dict[str, Any] | None = None) -> Var:
    project, package = context.session.project, context.package
    # A template may change a list or a dict. As in dbt, the rest of the run sees that, but no other file's parse may.
    copies = context.session.var_copies if context.execute else VarCopies()

    def finish(name: str, value: Any) -> Any:
        if isinstance(value, list | dict):
            return copies.of(value)
        if context.reading_yaml:
            return var_in_yaml(value, context)
        return context.render(value) if isinstance(value, str) else value

    def read(name: str) -> None:
        context.seen.add(f"var:{package}:{name}")
        if context.execute and name in project.root.unindented_vars and name not in project.vars_for(package):
            message = f"The var `{name}` is not set, so its default would be used."
            context.session.stop(Diagnostic("unindented-var", message, hint=remedy(name)))

    def remedy(name: str) -> str:
        if name not in project.root.unindented_vars:
            return ""
        return f"It is at {project.root.file.place(name)}, but outside `vars:`. Indent that line by two spaces."

    return Var(
        project.vars_for(package) | overrides if overrides else project.vars_for(package),
        lenient=not context.execute and context.node is not None,
        read=read,
        finish=finish,
        remedy=remedy,
    )


def _env_var(context: Context, var: str, default: Any = NOT_GIVEN) -> Any:
    context.seen.add(f"env:{var}")
    return read_environment(context.session.project.environment, var, default, secrets=False)


def find_doc(session: Session, package: str, *names: str) -> DocBlock | None:
    found = session.docs.get(names[-1], [])
    order = names[:1] if len(names) == 2 else (package, session.project.root.name)
    preferred = [doc for wanted in order for doc in found if doc.package_name == wanted]
    return next(iter(preferred or (found if len(names) == 1 else [])), None)


def _doc(context: Context, *names: str) -> str:
    if len(names) not in (1, 2):
        raise error("bad-call", "`doc` takes a name, or a package and a name.")
    context.seen.add(f"doc:{names[-1]}")
    doc = find_doc(context.session, context.package, *names)
    if doc is None:
        hint = (
            did_you_mean(names[-1], context.session.docs) or "Write it in a .md file: {% docs name %}...{% enddocs %}."
        )
        raise error("missing-doc", f"There is no docs block called `{'.'.join(names)}`.", hint=hint)
    context.state.doc_blocks += (doc.unique_id,)
    return doc.block_contents


def _log(context: Context, msg: Any, info: bool = False) -> str:
    context.session.log(str(msg), "info" if info else "debug")
    return ""


def _print(context: Context, msg: Any) -> str:
    if context.session.flags.print:
        context.session.log(str(msg), "print")
    return ""


def _this(context: Context) -> Any:
    node = context.node
    if node is None:
        raise KeyError("this")
    return None if node.resource_type == "operation" else references.own_relation(context)


def _model(context: Context) -> dict[str, Any]:
    if context.node is None:
        return {"name": "master", "unique_id": "master", "resource_type": "macro", "package_name": context.package}
    model = _without_nulls(context.session.fields_of(context.node, context.state.compiled))
    model["database"] = context.node.database  # It is passed on as it is, even where an engine has none.
    if context.node.columns and context.node.config.get("contract", {}).get("alias_types"):
        for column in model["columns"].values():  # Such as `string`, which PostgreSQL calls `text`.
            if "data_type" in column:
                column["data_type"] = context.session.dialect.column.translate_type(column["data_type"])
    if "compiled_code" in model:
        model["compiled_sql"] = model["compiled_code"]
    return model


def _without_nulls(fields: dict[str, Any]) -> dict[str, Any]:
    """Unlike `graph`, `model` lacks what is not set: `model.version` prints nothing, and `get` gives its default."""
    kept = {key: value for key, value in fields.items() if value is not None}
    for key in _RECORDS.intersection(kept):
        value = kept[key]
        if key == "columns" and isinstance(value, dict):
            kept[key] = {name: _without_nulls(column) for name, column in value.items()}
        elif isinstance(value, dict):
            kept[key] = _without_nulls(value)
        elif isinstance(value, list):
            kept[key] = [_without_nulls(item) if isinstance(item, dict) else item for item in value]
    return kept


def _defer_relation(context: Context) -> Any:
    earlier = context.node and context.session.deferred.get(context.node.unique_id)
    return context.session.relation_of(earlier) if earlier else None


def _volatile(make: Callable[[Context], Any]) -> Callable[[Context], Any]:
    def read(context: Context) -> Any:
        context.seen.add(VOLATILE)
        return make(context)

    return read


def _bound(function: Callable[..., Any]) -> Callable[[Context], Any]:
    """As a method, because the attributes of a `partial` would hand the context to any template that asked."""
    return lambda context: MethodType(function, context)


def _adapter(context: Context) -> Any:
    from plait.context.adapter.methods import Adapter

    return Adapter(context)


def _api(context: Context) -> Any:
    from plait.context.adapter.methods import api_namespace

    return api_namespace(context)


NAMES: dict[str, Callable[[Context], Any]] = {
    "ref": _Ref,
    "source": _bound(references.source),
    "function": _bound(references.function),
    "metric": _bound(references.metric),
    "config": Config,
    "var": make_var,
    "env_var": _bound(_env_var),
    "doc": _bound(_doc),
    "debug": Debug,
    "log": _bound(_log),
    "print": _bound(_print),
    "render": _bound(lambda context, string: context.render(str(string))),
    "write": _bound(lambda context, payload: context.write(payload)),
    "execute": lambda context: context.execute,
    "target": lambda context: dict(context.session.target),
    "env": lambda context: dict(context.session.target),
    "project_name": lambda context: context.session.project.root.name,
    "this": _this,
    "model": _model,
    "database": lambda context: context.node.database if context.node else context.session.target.get("database"),
    "schema": lambda context: context.node.schema if context.node else context.session.target["schema"],
    "graph": lambda context: context.session.graph if context.execute else {},
    "defer_relation": _defer_relation,
    "pre_hooks": lambda context: hooks_to_run(context, "pre-hook"),
    "post_hooks": lambda context: hooks_to_run(context, "post-hook"),
    "sql": lambda context: None,
    "compiled_code": lambda context: None,
    "column": lambda context: _adapter(context).Column,
    "sql_now": lambda context: context.call("current_timestamp").strip(),
    "adapter": _adapter,
    "api": _api,
    "exceptions": exceptions,
    "validation": lambda context: {"any": any_of},
    "try_or_compiler_error": lambda context: try_or_compiler_error,
    "flags": FlagsView,
    "context": ContextView,
    "builtins": Builtins,
    "context_macro_stack": _MacroStack,
    "modules": _modules,
    "invocation_id": _volatile(lambda context: context.session.invocation_id),
    "run_started_at": _volatile(lambda context: context.session.started_at),
    "thread_id": _volatile(lambda context: threading.current_thread().name),
    "invocation_args_dict": _volatile(lambda context: _folders(context.session) | context.session.flags.to_dict()),
    "dbt_metadata_envs": _volatile(lambda context: context.session.project.custom_metadata()),
    "selected_resources": lambda context: list(context.session.selected) if context.execute else [],
    "load_result": _bound(stored_results.load_result),
    "store_result": _bound(stored_results.store_result),
    "store_raw_result": _bound(stored_results.store_raw_result),
}
