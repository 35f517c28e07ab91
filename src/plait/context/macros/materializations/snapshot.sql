{# A snapshot's SQL: its first version, the changes since the last run, and the statements that apply them. #}

{% macro get_snapshot_table_column_names() %}
  {% set names = ['dbt_valid_to', 'dbt_valid_from', 'dbt_scd_id', 'dbt_updated_at', 'dbt_is_deleted'] %}
  {% do return(dict(zip(names, names))) %}
{% endmacro %}

{# The `nullif` is a NULL of the same type as the row's time. #}
{% macro get_dbt_valid_to_current(strategy, columns) -%}
  coalesce(nullif({{ strategy.updated_at }}, {{ strategy.updated_at }}), {{ config.get('dbt_valid_to_current') or 'null' }}) as {{ columns.dbt_valid_to }}
{%- endmacro %}

{% macro plait_is_current_version(prefix) -%}
  {%- set valid_to = prefix ~ plait_snapshot_columns().dbt_valid_to -%}
  ({{ valid_to }} is null{{ ' or ' ~ valid_to ~ ' = ' ~ config.get('dbt_valid_to_current') if config.get('dbt_valid_to_current') }})
{%- endmacro %}

{# Every row opens its first version. The order of the added columns is part of the stored format. #}
{% macro default__build_snapshot_table(strategy, sql) -%}
{%- set names, time = plait_snapshot_columns(), strategy.updated_at -%}
{%- set added = [strategy.scd_id ~ ' as ' ~ names.dbt_scd_id]
  + plait_prefixed(time ~ ' as ', [names.dbt_updated_at, names.dbt_valid_from])
  + [get_dbt_valid_to_current(strategy, names)]
  + (["'False' as " ~ names.dbt_is_deleted] if strategy.hard_deletes == 'new_record' else []) -%}
select *,
  {{ added | join(',\n  ') }}
from (
{{ sql }}
) as snapshot_query
{%- endmacro %}

{# One row for each version to open ('insert') and each to close ('update' or 'delete'). #}
{% macro default__snapshot_staging_table(strategy, source_sql, target_relation) -%}
{%- set columns = plait_snapshot_columns() -%}
{%- set marks_deletes = strategy.hard_deletes == 'new_record' -%}
{%- set key_names = plait_staged_key_names(strategy.unique_key) -%}
{%- set same_key = unique_key_join_on(strategy.unique_key, 'snapshotted_data', 'source_data')
  if plait_overridden('unique_key_join_on') else plait_keys_match(
    strategy.unique_key if strategy.unique_key is not string else [strategy.unique_key],
    plait_prefixed('snapshotted_data.', key_names), plait_prefixed('source_data.', key_names),
    [target_relation, '(\n' ~ source_sql ~ '\n) as snapshot_query']) -%}
{%- set was_deleted = 'snapshotted_data.' ~ columns.dbt_is_deleted ~ " = 'True'" -%}
{%- set changed = strategy.row_changed ~ (' or ' ~ was_deleted if marks_deletes else '') -%}
{%- set now = snapshot_get_time() -%}
with snapshot_query as (
{{ source_sql }}
),

snapshotted_data as (
  select *, {{ unique_key_fields(strategy.unique_key) }}, 1 as dbt_is_stored
  from {{ target_relation }}
  where {{ plait_is_current_version('') }}
),

keyed_rows as (
  select *, {{ unique_key_fields(strategy.unique_key) }} from snapshot_query
),

timed_rows as (
  select *, {{ strategy.updated_at }} as {{ columns.dbt_updated_at }}, {{ strategy.updated_at }} as {{ columns.dbt_valid_from }}
  from keyed_rows
),

opening_rows as (
  select *, {{ get_dbt_valid_to_current(strategy, columns) }}, {{ strategy.scd_id }} as {{ columns.dbt_scd_id }}
  from timed_rows
)
{%- if strategy.hard_deletes in ('invalidate', 'new_record') %},

vanished_rows as (
  select snapshotted_data.*
  from snapshotted_data
  left join (select {{ key_names | join(', ') }}, 1 as dbt_is_present from keyed_rows) as source_data on {{ same_key }}
  where source_data.dbt_is_present is null
  {%- if marks_deletes %} and not coalesce({{ was_deleted }}, false){% endif %}
)
{%- endif %}

select 'insert' as dbt_change_type, source_data.*{{ ", 'False' as " ~ columns.dbt_is_deleted if marks_deletes }}
from opening_rows as source_data
left join snapshotted_data on {{ same_key }}
where snapshotted_data.dbt_is_stored is null or {{ changed }}

union all
select 'update', source_data.*, source_data.{{ columns.dbt_valid_from }}, snapshotted_data.{{ columns.dbt_scd_id }}
  {{- ', snapshotted_data.' ~ columns.dbt_is_deleted if marks_deletes }}
from timed_rows as source_data
join snapshotted_data on {{ same_key }}
where {{ changed }}
{%- if strategy.hard_deletes in ('invalidate', 'new_record') %}
{#- This join only supplies NULLs of the source's types. #}

union all
select 'delete', source_data.*, {{ plait_prefixed('snapshotted_data.', key_names) | join(', ') }},
  {{ now }}, {{ now }}, {{ now }}, snapshotted_data.{{ columns.dbt_scd_id }}
  {{- ', snapshotted_data.' ~ columns.dbt_is_deleted if marks_deletes }}
from vanished_rows as snapshotted_data
left join (select * from snapshot_query limit 0) as source_data on false
{%- endif %}
{%- if marks_deletes %}
{%- set stored = adapter.get_columns_in_relation(target_relation) | map(attribute='name') | list %}

union all
select 'insert',
  {%- for name in get_columns_in_query(source_sql) %}
  {{ 'snapshotted_data' if snapshot_check_column_exists(name, stored) else 'source_data' }}.{{ adapter.quote(name) }},
  {%- endfor %}
  {{ plait_prefixed('snapshotted_data.', key_names) | join(', ') }},
  {{ now }}, {{ now }}, snapshotted_data.{{ columns.dbt_valid_to }},
  {{ snapshot_hash_arguments(['snapshotted_data.' ~ columns.dbt_scd_id, now]) }}, 'True'
from vanished_rows as snapshotted_data
left join (select * from keyed_rows limit 0) as source_data on {{ same_key }}
{%- endif %}
{%- endmacro %}

{% macro build_snapshot_staging_table(strategy, sql, target_relation) %}
  {% set staging = make_temp_relation(target_relation) %}
  {% set changes = snapshot_staging_table(strategy, sql, target_relation) %}
  {% call statement('build_snapshot_staging_relation') %}{{ create_table_as(true, staging, changes) }}{% endcall %}
  {% do return(staging) %}
{% endmacro %}

{# A row that comes back with its old time has its old id, so a row to insert must never match. #}
{% macro default__snapshot_merge_sql(target, source, insert_cols) -%}
{%- set columns = plait_snapshot_columns() -%}
merge into {{ target.render() }} as DBT_INTERNAL_DEST
using {{ source }} as DBT_INTERNAL_SOURCE
on {{ plait_closes_version() }}
when matched then update set {{ columns.dbt_valid_to }} = DBT_INTERNAL_SOURCE.{{ columns.dbt_valid_to }}
when not matched and DBT_INTERNAL_SOURCE.dbt_change_type = 'insert' then {{ plait_merge_insert(insert_cols) }}
{%- endmacro %}

{# The same in two statements, for engines that have transactions. #}
{% macro plait_snapshot_update_insert_sql(target, source, insert_cols) -%}
{%- set columns = plait_snapshot_columns() -%}
update {{ target.render() }} as DBT_INTERNAL_DEST
set {{ columns.dbt_valid_to }} = DBT_INTERNAL_SOURCE.{{ columns.dbt_valid_to }}
from (
  select {{ (['dbt_change_type', columns.dbt_scd_id, columns.dbt_valid_to] + plait_matched_key_names()) | join(', ') }}
  from {{ source }}
) as DBT_INTERNAL_SOURCE
where {{ plait_closes_version(bare_names=true) }};

insert into {{ target.render() }} ({{ insert_cols | join(', ') }})
select {{ insert_cols | join(', ') }}
from {{ source }}
where dbt_change_type = 'insert'
{%- endmacro %}

{#
  dbt's id is the same for the keys null and '', and for ('a|b', 'c') and ('a', 'b|c'), so the keys are compared too.
  A key that is an expression can be only with `bare_names`: where a name alone means the snapshot's column.
#}
{% macro plait_closes_version(bare_names=false) -%}
  {%- set id = plait_snapshot_columns().dbt_scd_id -%}
  DBT_INTERNAL_SOURCE.{{ id }} = DBT_INTERNAL_DEST.{{ id }}
  and DBT_INTERNAL_SOURCE.dbt_change_type in ('update', 'delete')
  and {{ plait_is_current_version('DBT_INTERNAL_DEST.') }}
  {%- set key, staged = config.get('unique_key'), plait_prefixed('DBT_INTERNAL_SOURCE.', plait_matched_key_names()) -%}
  {%- set keys = [key] if key is string else key or [] -%}
  {%- set are_columns = modules.re.fullmatch('([^\\W\\d]\\w*,|"[^"]+",|`[^`]+`,)+', keys | join(',') ~ ',') -%}
  {%- if staged and (are_columns or bare_names) %}
  and {{ dbt.default__plait_keys_match(keys, staged, plait_prefixed('DBT_INTERNAL_DEST.' if are_columns else '', keys), []) }}
  {%- endif -%}
{%- endmacro %}

{# The staged columns that are known to hold each row's key. None if a project's own code stages the rows. #}
{% macro plait_matched_key_names() %}
  {% set key = config.get('unique_key') %}
  {% set is_own = key and config.get('strategy') in ('timestamp', 'check') and not plait_overridden(
    'snapshot_staging_table', 'build_snapshot_staging_table', 'materialization_snapshot_default', 'unique_key_fields',
    'snapshot_timestamp_strategy', 'snapshot_check_strategy') %}
  {% set is_plain = is_own and plait_key_parts(key) | length == plait_staged_key_names(key) | length %}
  {% do return(plait_staged_key_names(key) if is_plain else []) %}
{% endmacro %}

{% macro default__create_columns(relation, columns) %}{% do dbt.default__alter_relation_add_remove_columns(relation, columns) %}{% endmacro %}

{% macro default__post_snapshot(staging_relation) %}
  {% do plait_drop_staged(staging_relation.incorporate(type=staging_relation.type or 'table')) %}
{% endmacro %}

{% macro plait_staged_key_names(unique_key) %}
  {% if unique_key is string %}{% do return(['dbt_unique_key']) %}{% endif %}
  {% do return(plait_prefixed('dbt_unique_key_', range(1, unique_key | length + 1))) %}
{% endmacro %}

{% macro unique_key_fields(unique_key) -%}
  {%- for name in plait_staged_key_names(unique_key) -%}
    {{ unique_key if unique_key is string else unique_key[loop.index0] }} as {{ name }}{{ ', ' if not loop.last }}
  {%- endfor -%}
{%- endmacro %}

{# The rest is for projects that write their own staging query or snapshot materialization. #}

{% macro unique_key_join_on(unique_key, identifier, from_identifier) -%}
  {%- for name in plait_staged_key_names(unique_key) -%}
    {{ equals(identifier ~ '.' ~ name, from_identifier ~ '.' ~ name) }}{{ ' and ' if not loop.last }}
  {%- endfor -%}
{%- endmacro %}

{% macro unique_key_is_null(unique_key, identifier) -%}
  {{ identifier }}.{{ plait_staged_key_names(unique_key)[0] }} is null
{%- endmacro %}

{% macro unique_key_is_not_null(unique_key, identifier) -%}
  {{ identifier }}.{{ plait_staged_key_names(unique_key)[0] }} is not null
{%- endmacro %}

{% macro get_updated_at_column_data_type(snapshot_sql) %}
  {% set name = plait_snapshot_columns().dbt_updated_at | lower %}
  {% for column in get_column_schema_from_query(snapshot_sql) if column.name | lower == name %}
    {% do return(column.dtype) %}
  {% endfor %}
  {% do return(none) %}
{% endmacro %}

{% macro check_time_data_types(sql) %}
  {% if adapter.get_hard_deletes_behavior(config) != 'ignore' %}
    {% set row_type, clock_type = get_updated_at_column_data_type(sql), get_snapshot_get_time_data_type() %}
    {% if row_type and clock_type and row_type != clock_type %}
      {% do exceptions.warn_snapshot_timestamp_data_types(clock_type, row_type) %}
    {% endif %}
  {% endif %}
{% endmacro %}
