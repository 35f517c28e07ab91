"""The rarer names that dbt gives a template. Each expected value is what dbt Core printed on PostgreSQL."""

from plait import Project
from plait.context.events import Message

TABLE = "{{ config(materialized='table') }}"
PROPERTIES = """
    models:
      - name: versioned
        columns: [{name: a, constraints: [{type: not_null}]}]
        versions: [{v: 1}]
    semantic_models:
      - name: sales
        model: ref('wide')
        defaults: {agg_time_dimension: sold}
        entities: [{name: code, type: primary, expr: a}]
        dimensions: [{name: sold, expr: day, type: time, type_params: {time_granularity: day}}]
        measures: [{name: total, agg: sum, expr: b, create_metric: true}]
    """
IN_A_MODEL = {
    "adapter.already_exists(this.schema, 'wide'), adapter.already_exists(this.schema, 'nope')": (True, False),
    "adapter.get_columns_in_table(this.schema, 'wide') | map(attribute='name') | list": ["a", "b", "day"],
    "adapter.get_missing_columns(ref('wide'), ref('narrow')) | map(attribute='name') | list": ["b", "day"],
    "adapter.expand_target_column_types(ref('wide'), ref('narrow'))": None,
    "adapter.get_columns_in_relation(ref('narrow'))[0].data_type": "character varying(5)",
    "adapter.add_query('select 1 union all select 2')[1].fetchall()": [(1,), (2,)],
    "adapter.execute('select 1')[0].query_id": None,
    "adapter.render_raw_model_constraints([{'type': 'custom', 'name': 'n', 'expression': 'y'}])": ["constraint n y"],
    "dbt.default__generate_alias_name(none, model), dbt.default__generate_alias_name(' x ', model)": ("reader", "x"),
    "generate_schema_name_for_env('x', model)": "main",
    "get_or_create_relation(this.database, this.schema, 'wide', 'view')[1].is_table": True,
    "get_or_create_relation(this.database, this.schema, 'nope', 'view')[0]": False,
    "get_seed_column_quoted_csv(model, ['a', 'b c'])": '"a", "b c"',
    "config.require('materialized'), config.meta_require('owner')": ("view", "me"),
    "config.get('materialized', validator=validation.any['view', 'table'])": "view",
    "try_or_compiler_error('bad', modules.datetime.date.fromisoformat, '2024-01-02').day": 2,
    "metric('total').metric_name, metric('total') | string": ("total", "total"),
    "context | length > 100, builtins | select('in', ['ref', 'var']) | sort": (True, ["ref", "var"]),
    "modules | sort": ["datetime", "itertools", "pytz", "re"],
    "toyaml({'b': [1, none], 'a': 2})": "b:\n- 1\n- null\na: 2\n",
    "local_md5('é')": "66ddcd97cfdeabb2f6fb8a999b4bc76f",
    "api.Column('a', 'text').can_expand_to(api.Column('a', 'character varying', 4))": False,
    "api.Column('a', 'character varying', 3).can_expand_to(api.Column('a', 'character varying', 4))": True,
    "api.Relation.from_dict(this.to_dict()) | string == this | string": True,
    "this.path.get_part('schema'), this.relation_max_name_length()": ("main", 63),
    "postgres__snapshot_get_time() | trim": "now()::timestamp without time zone",
}
IN_A_RESULT = {
    "result.timing | map(attribute='name') | list": ["compile", "execute"],
    "result.timing[0].to_dict() | list": ["name", "started_at", "completed_at"],
    "result.timing[0].started_at <= result.timing[1].completed_at": True,
    "result.to_dict().status, result.to_dict().node.name, result.batch_results": ("success", "versioned", None),
    "result.node.search_name, result.node.get_materialization()": ("versioned.v1", "view"),
    "result.node.is_past_deprecation_date, result.node.all_constraints | length": (False, 1),
    "result.node.node_info.node_relation.alias, result.node.node_info.node_started_at": ("versioned_v1", None),
    "result.node.node_info.node_checksum": "1ffb038d4d1f5277cc2217a170ad007182a1578afa05eee7486a31491b1c3e7a",
}


def printing(expressions):
    return "".join(f"{{% do print([({each})]) %}}" for each in expressions)


def test_models_and_closing_hooks(postgres_project):
    project, events = postgres_project, []
    closing = "{% for result in results if result.node.name == 'versioned' %}" + printing(IN_A_RESULT) + "{% endfor %}"
    project.configure(**{"on-run-end": closing})
    parents = "-- {{ ref('wide') }} {{ ref('narrow') }} {{ metric('total').name }}\n"
    reader = "{{ config(meta={'owner': 'me'}) }}{% if execute %}" + printing(IN_A_MODEL) + "{% endif %}select 1 as a"
    project.write(
        {
            "models/wide.sql": TABLE + "select 'abcde'::varchar(5) as a, 1 as b, current_date as day",
            "models/narrow.sql": TABLE + "select 'ab'::varchar(2) as a",
            "models/metricflow_time_spine.sql": "select current_date as date_day",
            "models/versioned_v1.sql": "select 1 as a",
            "models/reader.sql": parents + reader,
            "models/properties.yml": PROPERTIES,
        }
    )
    results = Project(project.path, listener=events.append).run()
    assert results.success, results.failures
    printed = [each.text for each in events if isinstance(each, Message) and each.level == "print"]
    expected = IN_A_MODEL | IN_A_RESULT
    assert dict(zip(expected, printed, strict=True)) == {key: repr([value]) for key, value in expected.items()}


def test_a_config_call_is_kept_as_written(project):
    written = {"enabled": "target.name != 'a' and not var('q', False) or 1 < 2", "x": "-1", "y": "(1,)"}
    written["meta"] = "{'k': var('a', default=(1, 2))}"
    project.configure(flags={"state_modified_compare_more_unrendered_values": True})
    call = ", ".join(f"{key}={value}" for key, value in written.items())
    project.write({"models/a.sql": "{{ config(" + call + ") }}select 1 as a"})
    project.run("parse")
    assert project.artifact("manifest")["nodes"]["model.shop.a"]["unrendered_config"] == written
