{# Asking about relations, and changing those that exist. #}

{% macro spark__generate_database_name(custom_database_name=none, node=none) %}{% do return(none) %}{% endmacro %}

{% macro spark__list_schemas(database) %}{% do return(run_query('show databases')) %}{% endmacro %}

{% macro spark__check_schema_exists(information_schema, schema) %}
  {% do return([[1 if schema | lower in adapter.list_schemas(none) | map('lower') else 0]]) %}
{% endmacro %}

{% macro spark__list_relations_without_caching(schema_relation) %}{% do return(adapter.list_tables(schema_relation)) %}{% endmacro %}
{% macro spark__get_columns_in_relation(relation) %}{% do return(adapter.describe_columns(relation)) %}{% endmacro %}
{% macro spark__get_catalog_relations(information_schema, relations) %}{% do return(adapter.describe_tables(relations)) %}{% endmacro %}

{% macro default__get_columns_in_relation_raw(relation) %}{% do return(run_query('describe extended ' ~ relation.render())) %}{% endmacro %}
{% macro fetch_tbl_properties(relation) %}{% do return(run_query('show tblproperties ' ~ relation.render())) %}{% endmacro %}

{# Spark's `explain` gives an error as its answer, and does not fail. #}
{% macro spark__validate_sql(sql) %}
  {% call statement('validate_sql', fetch_result=true) %}{{ get_empty_subquery_sql(sql) }}{% endcall %}
  {% do return(load_result('validate_sql')) %}
{% endmacro %}

{# Every thread shares the session's temporary views, and two schemas may have a model of one name. #}
{% macro spark__make_temp_relation(base_relation, suffix='__dbt_tmp') %}
  {% set name = plait_temporary_name(base_relation, suffix) %}
  {% do return(name.incorporate(type='view')) %}
{% endmacro %}

{% macro spark__plait_drop_sql(kind, relation) %}drop {{ kind }} if exists {{ relation.render() }}{% endmacro %}

{% macro spark__plait_rename_sql(kind, relation, new_name) -%}
  alter {{ kind }} {{ relation.render() }} rename to {{ relation.replace_path(identifier=new_name).render() }}
{%- endmacro %}

{% macro spark__rename_relation(from_relation, to_relation) %}
  {% call statement('rename_relation') -%}
    alter {{ 'view' if from_relation.is_view else 'table' }} {{ from_relation.render() }} rename to {{ to_relation.render() }}
  {%- endcall %}
{% endmacro %}

{% macro spark__alter_column_type(relation, column_name, new_column_type) %}
  {% do adapter.change_column_type(relation, column_name, new_column_type) %}
{% endmacro %}

{% macro spark__alter_relation_add_remove_columns(relation, add_columns=none, remove_columns=none) %}
  {% do adapter.add_remove_columns(relation, (add_columns or []) | list, (remove_columns or []) | list) %}
{% endmacro %}

{% macro spark__create_columns(relation, columns) %}{% do alter_relation_add_remove_columns(relation, columns, none) %}{% endmacro %}

{# Comments. The relation's own, and those of a view's columns, are part of `create`. #}

{% macro spark__persist_docs(relation, model, for_relation=true, for_columns=true) %}
  {% if for_columns and model.columns and config.persist_column_docs() and not relation.is_view %}
    {% set names = get_list_of_column_names(adapter.get_columns_in_relation(relation)) %}
    {% do alter_column_comment(relation, validate_doc_columns(relation, model.columns, names)) %}
  {% endif %}
{% endmacro %}

{# The metastore cannot change a partition column. #}
{% macro spark__alter_column_comment(relation, column_dict) %}
  {% set fixed = [] if adapter.file_format() in ('delta', 'iceberg') else plait_listed('partition_by') | map('lower') | list %}
  {% for name, column in column_dict.items() if column['description'] and name | lower not in fixed %}
    {% do run_query('alter table %s alter column %s comment %s' | format(
      relation.render(), adapter.quote(name), adapter.literal(column['description']))) %}
  {% endfor %}
{% endmacro %}
