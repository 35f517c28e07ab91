"""How the suite looks at the warehouse and the project's files: `project.adapter`, and `dbt.tests.util`."""

import json
import os
import shutil
from collections import Counter
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from unittest import mock

import yaml
from conformance.invoking import read_artifact
from conformance.selection import IS_HOSTED

from plait.context.context import Context
from plait.context.queries.relation_cache import RelationCache


class SuiteAdapter:
    """The `adapter` that templates get, with the few more methods that dbt offers to Python."""

    def __init__(self, session):
        self._context = Context(session)
        self._access = session.access

    def __getattr__(self, name):
        # Each command changes the warehouse behind this invocation's back.
        self._access.relations = RelationCache(self._context.session.dialect)
        found = getattr(self._context["adapter"], name)
        return self.connection_named()(found) if IS_HOSTED and isinstance(found, partial) else found

    @contextmanager
    def connection_named(self, name="test"):
        try:
            yield
        finally:
            self._access.release()
            if IS_HOSTED:  # The adapter has a cache of its own, and serves one project at a time.
                self._access.close()

    def execute_macro(self, macro_name, kwargs):
        with self.connection_named():
            return self._context.call_adapter_macro(macro_name, **kwargs)

    def list_relations_without_caching(self, schema_relation):
        return self.list_relations(schema_relation.database, schema_relation.schema)

    def validate_sql(self, sql):
        return self.execute_macro("validate_sql", {"sql": sql}).response

    def calculate_freshness_from_custom_sql(self, source, sql):
        return self.execute_macro("collect_freshness_custom_sql", {"source": source, "loaded_at_query": sql})

    def rows(self, sql):
        with self.connection_named():
            return self._access.execute(self._context, sql, fetch=True).rows


def get_connection(adapter, name="test"):
    return adapter.connection_named(name)


def run_sql_with_adapter(adapter, sql, fetch=None):
    target = adapter.config.credentials
    rows = adapter.rows(sql.format(schema=target.schema, database=adapter.quote(target.database)))
    return {"all": rows, "one": rows[0] if rows else None}.get(fetch)


def relation_from_name(adapter, name):
    target = adapter.config.credentials
    parts = name.split(".")
    return adapter.Relation.create(*[target.database, target.schema][: 3 - len(parts)], *parts).quote(True, True, True)


def _columns(adapter, name):
    with get_connection(adapter):
        return adapter.get_columns_in_relation(relation_from_name(adapter, name))


def get_relation_columns(adapter, name):
    return sorted((column.name, column.dtype, column.char_size) for column in _columns(adapter, name))


def check_table_does_exist(adapter, name):
    assert _columns(adapter, name)


def check_table_does_not_exist(adapter, name):
    assert not _columns(adapter, name)


def check_relation_has_expected_schema(adapter, relation_name, expected_schema):
    assert {column.name: column.data_type for column in _columns(adapter, relation_name)} == expected_schema


def check_relation_types(adapter, relation_to_type):
    """Also looks where failures are stored. A type of none means that there must be no such relation."""
    target = adapter.config.credentials
    schemas = (target.schema, f"{target.schema}_dbt_test__audit")
    found = {
        each.identifier: each.type for schema in schemas for each in adapter.list_relations(target.database, schema)
    }
    assert {name: found.get(name) for name in relation_to_type} == relation_to_type


def check_relations_equal(adapter, relation_names, compare_snapshot_cols=False):
    """The warehouse compares the rows, so its own rules decide which values are equal."""
    columns = _columns(adapter, relation_names[0])
    listed = ", ".join(c.quoted for c in columns if compare_snapshot_cols or not c.name.lower().startswith("dbt_"))
    assert listed and len(relation_names) > 1
    first, *others = (f"select {listed} from {relation_from_name(adapter, name)}" for name in relation_names)
    for other in others:
        assert len(adapter.rows(first)) == len(adapter.rows(other))
        assert adapter.rows(f"({first} except {other}) union all ({other} except {first})") == []


def update_rows(adapter, change):
    clause = change["clause"]
    if clause["type"] == "add_timestamp":
        value = f"{clause['src_col']} + interval '{clause.get('number', 1)}' {clause.get('interval', 'hour')}"
    else:
        pieces = [clause["src_col"], f"'{clause['value']}'"]
        value = " || ".join(pieces if clause.get("location", "append") == "append" else reversed(pieces))
    relation = relation_from_name(adapter, change["name"])
    adapter.rows(f"update {relation} set {change['dst_col']} = {value} where {change.get('where', 'true')}")


def check_result_nodes_by_name(results, names):
    assert Counter(result.node.name for result in results).keys() == set(names)


def check_datetime_between(timestr, start, end=None):
    assert (
        start <= datetime.fromisoformat(timestr).replace(tzinfo=None) <= (end or datetime.now(UTC).replace(tzinfo=None))
    )


def assert_message_in_logs(message, logs, expected_pass=True):
    assert (message in logs) == expected_pass


class AnyInteger:
    def __eq__(self, other):
        return isinstance(other, int)


def patch_microbatch_end_time(moment):
    from plait.run import microbatch, periods

    return mock.patch.object(
        microbatch, "period_end", lambda _, size: periods.period_end(periods.as_moment(moment), size)
    )


def read_file(*paths):
    return Path(*paths).read_text()


def write_file(contents, *paths):
    Path(*paths).parent.mkdir(parents=True, exist_ok=True)
    Path(*paths).write_text(contents, encoding="utf-8")


def write_config_file(data, *paths):
    write_file(data if isinstance(data, str) else yaml.safe_dump(data), *paths)


def update_config_file(updates, *paths):
    write_config_file(yaml.safe_load(read_file(*paths)) | updates, *paths)


def write_project_files(project_root, dir_name, file_dict):
    Path(project_root, dir_name).mkdir(exist_ok=True)
    for name, content in (file_dict or {}).items():
        if isinstance(content, dict) and not name.endswith((".yml", ".yaml")):
            write_project_files(Path(project_root, dir_name), name, content)
        else:
            write_config_file(content, project_root, dir_name, name)


def copy_file(src_path, src, dest_path, dest):
    shutil.copyfile(Path(src_path, src), Path(dest_path, *dest))


def rm_file(*paths):
    Path(*paths).unlink()


def get_artifact(*paths):
    return json.loads(read_file(*paths))


def get_manifest(project_root):
    return read_artifact(project_root, "manifest")


def get_model_file(project, relation):
    return read_file(project.project_root, "models", f"{relation.name}.sql")


def set_model_file(project, relation, model_sql):
    write_file(model_sql, project.project_root, "models", f"{relation.name}.sql")


mkdir = os.makedirs
rm_dir = shutil.rmtree
