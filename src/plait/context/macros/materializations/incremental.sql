{# The statements that write an increment into its table, one `get_incremental_<strategy>_sql` for each strategy. #}

{# dbt's appends whatever the key, so an engine that left this out would store each row again. #}
{% macro default__get_incremental_default_sql(arg_dict) %}
  {% do return((get_incremental_delete_insert_sql if arg_dict['unique_key'] else get_incremental_append_sql)(arg_dict)) %}
{% endmacro %}

{% macro default__get_incremental_append_sql(arg_dict) %}
  {% do return(get_insert_into_sql(arg_dict.target_relation, arg_dict.temp_relation, arg_dict.dest_columns)) %}
{% endmacro %}

{% macro default__get_incremental_delete_insert_sql(arg_dict) %}
  {% do return(get_delete_insert_merge_sql(
    arg_dict['target_relation'], arg_dict['temp_relation'], arg_dict['unique_key'], arg_dict['dest_columns'],
    arg_dict['incremental_predicates'])) %}
{% endmacro %}

{% macro default__get_incremental_merge_sql(arg_dict) %}
  {% do return(get_merge_sql(
    arg_dict['target_relation'], arg_dict['temp_relation'], arg_dict['unique_key'], arg_dict['dest_columns'],
    arg_dict['incremental_predicates'])) %}
{% endmacro %}

{% macro default__get_incremental_insert_overwrite_sql(arg_dict) %}
  {% do return(get_insert_overwrite_merge_sql(
    arg_dict['target_relation'], arg_dict['temp_relation'], arg_dict['dest_columns'],
    arg_dict['incremental_predicates'])) %}
{% endmacro %}

{% macro default__get_incremental_microbatch_sql(arg_dict) %}
  {% do exceptions.raise_compiler_error('The microbatch strategy is not available on ' ~ adapter.type() ~ '.') %}
{% endmacro %}

{% macro get_quoted_csv(column_names) %}
  {% set names = [] %}
  {% for name in column_names %}{% do names.append(adapter.quote(name)) %}{% endfor %}
  {% do return(names | join(', ')) %}
{% endmacro %}

{% macro normalize_incremental_predicates(incremental_predicates) %}
  {% if incremental_predicates is mapping %}
    {% do exceptions.raise_compiler_error('incremental_predicates must be a list of strings or a string.') %}
  {% endif %}
  {% do return([incremental_predicates] if incremental_predicates is string else (incremental_predicates or []) | list) %}
{% endmacro %}

{% macro get_insert_into_sql(target_relation, temp_relation, dest_columns) -%}
{%- set names = get_quoted_csv(dest_columns | map(attribute='name')) -%}
insert into {{ target_relation }} ({{ names }})
select {{ names }}
from {{ temp_relation }}
{%- endmacro %}

{% macro default__get_delete_insert_merge_sql(target, source, unique_key, dest_columns, incremental_predicates) -%}
{{ plait_delete_matching_sql(target, 'DBT_INTERNAL_DEST', source, unique_key, incremental_predicates) }}
{{- get_insert_into_sql(target, source, dest_columns) }}
{%- endmacro %}

{# The source's keys get names of their own, so that a bare name in a key or a predicate means the target's column. #}
{% macro plait_delete_matching_sql(target, alias, source, unique_key, predicates) -%}
{%- set keys = plait_key_parts(unique_key) -%}
{%- set names = plait_prefixed('dbt_unique_key_', range(1, keys | length + 1)) -%}
{%- if keys -%}
delete from {{ target }}{{ ' as ' ~ alias if alias }}
where exists (
  select 1
  from (
    select {% for key in keys %}{{ key }} as {{ names[loop.index0] }}{{ ', ' if not loop.last }}{% endfor %}
    from {{ source }}
  ) as DBT_INTERNAL_SOURCE
  where {{ plait_keys_match(keys, names, keys, [source, target]) }}
)
{%- for predicate in normalize_incremental_predicates(predicates) %}
and ({{ predicate }})
{%- endfor %};

{% endif -%}
{%- endmacro %}

{% macro get_merge_sql(target, source, unique_key, dest_columns, incremental_predicates=none, predicates=none) %}
  {% do return(adapter.dispatch('get_merge_sql', 'dbt')(
    target, source, unique_key, dest_columns, predicates or incremental_predicates)) %}
{% endmacro %}

{% macro default__get_merge_sql(target, source, unique_key, dest_columns, incremental_predicates=none) -%}
{%- set updated = get_merge_update_columns(
  config.get('merge_update_columns'), config.get('merge_exclude_columns'), dest_columns) -%}
{{ plait_merge_head(target, source, unique_key, incremental_predicates) }}
{%- if unique_key and updated %}
when matched then update set
  {%- for name in updated %}
  {{ name }} = DBT_INTERNAL_SOURCE.{{ name }}{{ ',' if not loop.last }}
  {%- endfor %}
{%- endif %}
when not matched then {{ plait_merge_insert(dest_columns | map(attribute='quoted') | list) }}
{%- endmacro %}

{# A staged relation was made under the header already; a query that is merged as it stands still needs it. #}
{% macro plait_merge_head(target, source, unique_key, predicates) -%}
{%- set keys = plait_key_parts(unique_key) -%}
{%- set left, right = plait_prefixed('DBT_INTERNAL_SOURCE.', keys), plait_prefixed('DBT_INTERNAL_DEST.', keys) -%}
{{ (config.get('sql_header') or '') if source is string }}
merge into {{ target }} as DBT_INTERNAL_DEST
using {{ source }} as DBT_INTERNAL_SOURCE
on {% if not keys -%}
  false
{%- elif unique_key is string and plait_overridden('get_merge_unique_key_match') -%}
  ({{ get_merge_unique_key_match(left[0], right[0]) }})
{%- else -%}
  {{ plait_keys_match(keys, left, right, [source, target]) }}
{%- endif -%}
{%- for predicate in normalize_incremental_predicates(predicates) %}
  and ({{ predicate }})
{%- endfor -%}
{%- endmacro %}

{% macro plait_merge_insert(names) -%}
insert ({{ names | join(', ') }})
  values ({{ plait_prefixed('DBT_INTERNAL_SOURCE.', names) | join(', ') }})
{%- endmacro %}

{% macro default__get_merge_update_columns(merge_update_columns, merge_exclude_columns, dest_columns) %}
  {% if merge_update_columns and merge_exclude_columns %}
    {% do exceptions.raise_compiler_error(
      'Model cannot specify merge_update_columns and merge_exclude_columns. Keep one of the two.') %}
  {% elif merge_update_columns %}
    {% do return([merge_update_columns] if merge_update_columns is string else merge_update_columns) %}
  {% endif %}
  {% set excluded = [merge_exclude_columns] if merge_exclude_columns is string else merge_exclude_columns or [] %}
  {% set excluded = excluded | map('lower') | map('trim', '"`') | list %}
  {% set updated = [] %}
  {% for column in dest_columns if column.name | lower not in excluded %}{% do updated.append(column.quoted) %}{% endfor %}
  {% do return(updated) %}
{% endmacro %}

{% macro default__get_insert_overwrite_merge_sql(target, source, dest_columns, predicates, include_sql_header=false) -%}
{{ (config.get('sql_header') or '') if include_sql_header }}
merge into {{ target }} as DBT_INTERNAL_DEST
using {{ source }} as DBT_INTERNAL_SOURCE
on false
when not matched by source
  {%- for predicate in normalize_incremental_predicates(predicates) %} and ({{ predicate }}){% endfor %}
  then delete
when not matched then {{ plait_merge_insert(dest_columns | map(attribute='quoted') | list) }}
{%- endmacro %}
