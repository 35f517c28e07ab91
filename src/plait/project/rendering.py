"""Render the Jinja in YAML values."""

from collections.abc import Callable
from datetime import date
from typing import Any

from jinja2 import Undefined

from plait.diagnostics import Diagnostic, PlaitError, error, warning
from plait.files.yaml import YamlFile
from plait.templating.guards.sandbox import ON_UNDEFINED_TEXT, Missing
from plait.templating.namespace import Namespace
from plait.templating.rendering import render, render_native
from plait.templating.source import Source
from plait.templating.syntax.scanner import has_jinja
from plait.warehouses.profile import secrets_in

Keys = tuple[Any, ...]


def render_values(
    value: Any,
    namespace: Namespace,
    file: YamlFile | None = None,
    keys: Keys = (),
    *,
    later: Callable[[Keys], bool] = lambda keys: False,
    absorbing: bool = False,
    warn: Callable[[Diagnostic], None] | None = None,
) -> Any:
    """A copy with every string rendered and dates as text. `later` picks the values that are left as they are.

    As in dbt, a value that is an undefined name is empty. `warn` hears of it; without that, it is an error.
    """

    def visit(value: Any, keys: Keys) -> Any:
        if isinstance(value, str):
            if ("{" not in value and not value.endswith("\n")) or later(keys):
                return value
            source = Source(value, locate=(lambda: file.place(*keys)) if file else None)
            is_secret = file is not None and file.secret and any(secrets_in(value, str(keys[-1])))
            rendered = (_render_secret if is_secret else render_native)(source, namespace, absorbing=absorbing)
            # Other tools keep templates of their own in `meta`.
            if isinstance(rendered, Missing) and not absorbing and {"meta", "+meta"}.isdisjoint(keys):
                hint = "Only var(), env_var() and target are known here. To keep the braces, use {% raw %}."
                message = f"`{rendered._undefined_name}` is not defined."
                if warn is None:
                    raise error("undefined-name", message, source.place(), hint)
                warn(warning("undefined-name", f"{message} The value is empty.", source.place(), hint))
            return "" if isinstance(rendered, Undefined) else rendered
        if isinstance(value, dict):
            return {key: visit(item, (*keys, key)) for key, item in value.items()}
        if isinstance(value, list):
            return [visit(item, (*keys, index)) for index, item in enumerate(value)]
        return value.isoformat() if isinstance(value, date) and not later(keys) else value

    return visit(value, keys)


def _render_secret(source: Source, namespace: Namespace, *, absorbing: bool) -> Any:
    """Jinja's errors quote the text, which here is a password."""
    try:
        if not isinstance(rendered := render_native(source, namespace, absorbing=absorbing), Missing):
            return rendered
    except PlaitError as fault:
        if fault.diagnostics[0].code in ("missing-env-var", "missing-var"):
            raise
    hint = "Write \"{{ env_var('NAME') }}\", with no filter. If the braces are part of it, put {% raw %} around it."
    raise error("template-error", "Jinja cannot render this secret value.", source.place(), hint)


def var_in_yaml(value: Any, namespace: Namespace) -> Any:
    """A var's Jinja is rendered as in a model. If it needs what only a node has, such as `this`, it stays as it is."""
    if not isinstance(value, str) or not has_jinja(value):
        return value

    def refuse(missing: Missing) -> str:
        raise error("undefined-name", f"`{missing._undefined_name}` is not defined.")

    token = ON_UNDEFINED_TEXT.set(refuse)
    try:
        return render(Source(value), namespace)
    except PlaitError:
        return value
    finally:
        ON_UNDEFINED_TEXT.reset(token)
