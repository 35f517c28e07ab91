"""What follows from a node's final config, by resource type: derived settings, and combinations that cannot work."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from hashlib import sha256
from typing import Any

from plait.context.context import Context
from plait.context.places import place_of, place_of_config
from plait.diagnostics import did_you_mean, error, warning
from plait.manifest.nodes import Node
from plait.parse.configs.keys import DEFAULTS

_DOCS_AND_CONTRACT_KEYS = len(DEFAULTS["model"]["docs"]) + len(DEFAULTS["model"]["contract"])


def finalize(context: Context, node: Node) -> None:
    kind, config = node.resource_type, node.config
    if not config["enabled"]:
        return
    if kind in ("seed", "snapshot", "test") and config["materialized"] != kind:
        place = place_of_config(context.session.project, node, "materialized")
        raise error("config", f"A {kind} cannot be materialized as `{config['materialized']}`.", place, "Remove this.")
    if kind != "test" and len(config["docs"]) + len(config["contract"]) > _DOCS_AND_CONTRACT_KEYS:
        _drop_stray_keys(context, node)
    if kind in _RULES:
        _RULES[kind](context, node)


def _drop_stray_keys(context: Context, node: Node) -> None:
    """Such as `contract: {enforce: true}`. dbt drops them in silence, and manifest.json has no room for them."""
    for key in ("docs", "contract"):
        known, given = DEFAULTS["model"][key], node.config[key]
        node.config = node.config | {key: {name: given[name] for name in known}}
        for stray in [str(name) for name in given if name not in known and node.file == node.original_file_path]:
            place = place_of_config(context.session.project, node, stray)
            message = f"`{stray}` has no effect in `{key}`."
            context.session.warn(warning("unknown-property", message, place, did_you_mean(stray, known)))


def _model(context: Context, node: Node) -> None:
    config = node.config
    if config["access"] == "public" and node.is_ephemeral:
        place = place_of_config(context.session.project, node, "access")
        raise error("config", "An ephemeral model cannot be public: it has no table to share.", place)
    if config["begin"] and config["incremental_strategy"] == "microbatch":
        with suppress(TypeError, ValueError):  # The run says what is wrong with it.
            node.config = config | {"begin": datetime.fromisoformat(config["begin"]).isoformat()}
    if node.patch_path:
        _depend_on_foreign_keys(context, node)
    if not config["contract"]["enforced"]:
        return
    if node.materialized == "incremental" and config["on_schema_change"] not in ("append_new_columns", "fail"):
        message = "An incremental model with a contract must say what happens when its columns change."
        hint = "Set `on_schema_change` to append_new_columns or fail."
        raise error("config", message, place_of(context.session.project, node), hint)
    node.extras["contract"] = {**config["contract"], "checksum": _contract_checksum(node)}


def _depend_on_foreign_keys(context: Context, node: Node) -> None:
    """With or without a contract."""
    for owner in (node.extras, *node.columns.values()):
        for constraint in owner["constraints"]:
            if constraint["type"] == "foreign_key" and constraint["to"]:
                context.render(f"{{{{ {constraint['to']} }}}}")


def _contract_checksum(node: Node) -> str:
    """Over the same text as dbt's, so that either tool's manifest serves as the other's state."""

    def spell(level: str, constraints: list[dict[str, Any]]) -> str:
        described = [
            f"{level}LevelConstraint(type=<ConstraintType.{each['type']}: {each['type']!r}>, "
            + ", ".join(f"{key}={value!r}" for key, value in each.items() if key != "type")
            + ")"
            for each in constraints
        ]
        return f"[{', '.join(described)}]"

    columns = sorted(node.columns.items())
    text = "".join(f"|{name}{column['data_type']}{spell('Column', column['constraints'])}" for name, column in columns)
    if node.materialized in ("table", "incremental"):
        text += node.materialized + spell("Model", node.extras["constraints"])
    return sha256(text.encode()).hexdigest()


def _test(context: Context, node: Node) -> None:
    """`store_failures_as` wins over `store_failures`, and each fills the other in."""
    stores, form = node.config["store_failures"], node.config["store_failures_as"]
    if form is not None:
        node.config = node.config | {"store_failures": form != "ephemeral"}
    elif stores is not None:
        node.config = node.config | {"store_failures_as": "table" if stores else "ephemeral"}


def _snapshot(context: Context, node: Node) -> None:
    config = node.config
    needed = [
        "strategy",
        "unique_key",
        *{"timestamp": ["updated_at"], "check": ["check_cols"]}.get(config["strategy"], []),
    ]
    if missing := [f"`{key}`" for key in needed if not config[key]]:
        hint = (
            "A snapshot has a `unique_key`, and `strategy: timestamp` with `updated_at` or `check` with `check_cols`."
        )
        message = f"The snapshot `{node.name}` has no {' or '.join(missing)}."
        raise error("config", message, place_of(context.session.project, node), hint)
    if not all(isinstance(name, str | None) for name in config["snapshot_meta_column_names"].values()):
        place = place_of_config(context.session.project, node, "snapshot_meta_column_names")
        raise error("config", "Each of `snapshot_meta_column_names` must be a column's name.", place)
    if config["strategy"] == "check" and isinstance(config["check_cols"], str) and config["check_cols"] != "all":
        place = place_of_config(context.session.project, node, "check_cols")
        raise error("config", "`check_cols` is 'all' or a list.", place, f"Write ['{config['check_cols']}'].")


_RULES: dict[str, Callable[[Context, Node], None]] = {
    "model": _model,
    "test": _test,
    "snapshot": _snapshot,
}
