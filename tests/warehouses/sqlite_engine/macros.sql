{% macro own__list_schemas(database) %}{{ return(run_query('select name from pragma_database_list')) }}{% endmacro %}

{% macro own__list_relations_without_caching(schema_relation) %}
  {{ return(run_query("select null as db, name, 'main', type from sqlite_master where type in ('table', 'view')")) }}
{% endmacro %}

{% macro own__get_columns_in_relation(relation) %}
  {% set columns = [] %}
  {% for name, type in run_query('select name, type from pragma_table_info(' ~ adapter.literal(relation.identifier) ~ ')') %}
    {% do columns.append(api.Column.from_description(name, type)) %}
  {% endfor %}
  {{ return(columns) }}
{% endmacro %}

{% macro own__get_catalog_relations(information_schema, relations) %}
  {% set query %}
    select
      null as table_database, 'main' as table_schema, t.name as table_name, t.type as table_type, null as table_comment,
      c.name as column_name, c.cid as column_index, c.type as column_type, null as column_comment, null as table_owner
    from sqlite_master as t, pragma_table_info(t.name) as c
  {% endset %}
  {{ return(run_query(query)) }}
{% endmacro %}

{% macro own__make_temp_relation(relation, suffix) %}{{ return(plait_temporary_name(relation, suffix)) }}{% endmacro %}

{# SQLite has no parentheses around a query, and no `cascade`, `truncate` or `merge`. #}

{% macro own__create_table_as(temporary, relation, sql) -%}
  create {{ 'temporary' if temporary }} table {{ relation }} as {{ sql }}
{%- endmacro %}

{% macro own__create_view_as(relation, sql) %}create view {{ relation }} as {{ sql }}{% endmacro %}

{% macro own__plait_drop_sql(kind, relation) %}drop {{ kind }} if exists {{ relation }}{% endmacro %}

{% macro own__truncate_relation(relation) %}{% do run_query('delete from ' ~ relation) %}{% endmacro %}

{% macro own__snapshot_merge_sql(target, source, insert_cols) -%}
  {{ plait_snapshot_update_insert_sql(target, source, insert_cols) }}
{%- endmacro %}
