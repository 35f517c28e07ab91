{# Spark's statements for the materializations. #}

{# A write that was cut short leaves a folder, and Spark makes no table whose folder has files. So the name is new. #}
{% macro spark__make_intermediate_relation(base_relation, suffix='__dbt_tmp') %}
  {% do return(plait_with_suffix(base_relation, suffix ~ ('_' ~ invocation_id[:8] if suffix == '__dbt_tmp' else ''))) %}
{% endmacro %}

{# Hudi merges a table that has a primary key on `=` alone. Its keys are never NULL. #}
{% macro spark__plait_keys_match(keys, left, right, sides) -%}
  {%- if adapter.file_format() == 'hudi' and model.resource_type == 'model' -%}
    {{ zip(left, right) | map('join', ' = ') | join(' and ') }}
  {%- else -%}
    {{ dbt.default__plait_keys_match(keys, left, right, sides) }}
  {%- endif -%}
{%- endmacro %}

{% macro spark__get_incremental_default_sql(arg_dict) %}
  {% set merges = arg_dict.unique_key and plait_merges_on_key('default') %}
  {% do return(get_incremental_merge_sql(arg_dict) if merges else get_incremental_append_sql(arg_dict)) %}
{% endmacro %}

{% macro spark__get_incremental_insert_overwrite_sql(arg_dict) %}
  {% set table, staged = arg_dict.target_relation, arg_dict.temp_relation %}
  {% if config.get('partition_by') or adapter.file_format() in ('delta', 'iceberg', 'hudi') %}
    {% do return(plait_overwrite_sql(table, arg_dict.dest_columns | map(attribute='quoted') | list, staged)) %}
  {% endif %}
  {% do adapter.replace_rows(table, staged, arg_dict.dest_columns) %}
  {% do return('') %}
{% endmacro %}

{# Only the partitions that get rows are replaced, and only once the query has succeeded. #}
{% macro plait_overwrite_sql(table, names, source) -%}
  {%- if config.get('partition_by') %}{% do adapter.hold_settings({'spark.sql.sources.partitionOverwriteMode': 'DYNAMIC'}, lasting=true) %}{% endif -%}
insert overwrite table {{ table.render() }} {{ partition_cols(label='partition') if adapter.file_format() != 'iceberg' }} ({{ names | join(', ') }})
select {{ names | join(', ') }} from {{ source }}
{%- endmacro %}

{% macro spark__get_incremental_microbatch_sql(arg_dict) %}
  {% set table = arg_dict.target_relation %}
  {% set names, rows = adapter.rows_for_batch(table, arg_dict.temp_relation, arg_dict.dest_columns, arg_dict.plait_incoming or []) %}
  {% do return(plait_overwrite_sql(table, names, rows)) %}
{% endmacro %}

{#
  A partition may be wider than a batch, and then its rows of other periods are written back. Not those of a period for
  which the query itself gives rows, which would then be there twice.
#}
{% macro plait_other_periods_sql(table, staged, parts, columns, in_batch) -%}
  {%- set time, keys = config.get('event_time'), [] -%}
  {%- set period = "coalesce(cast(date_trunc('%s', %s) as string), '')" | format(config.get('batch_size'), time) -%}
  {#- Spark puts empty text in the partition of NULL. -#}
  {%- for part in parts -%}
    {%- do keys.append(("nullif(%s, '')" if columns[part].is_string() else '%s') | format(columns[part].quoted)) -%}
  {%- endfor -%}
  {%- set names = plait_prefixed('plait_part_', range(keys | length)) -%}
{{ table.render() }}
  left semi join (
    select {{ zip(keys, names) | map('join', ' as ') | join(', ') }},
      collect_set(case when not {{ in_batch }} then {{ period }} end) as plait_periods
    from {{ staged }}
    group by all
  ) as plait_touched
    on {{ dbt.default__plait_keys_match(keys, keys, names, []) }} and not array_contains(plait_periods, {{ period }})
  where not {{ in_batch }}
{%- endmacro %}

{# Clones and functions. #}

{% macro spark__can_clone_table() %}{% do return(adapter.file_format() == 'delta') %}{% endmacro %}

{% macro spark__create_or_replace_clone(this_relation, defer_relation) -%}
  create or replace table {{ this_relation.render() }} shallow clone {{ defer_relation.render() }}
{%- endmacro %}

{% macro spark__scalar_function_sql(target_relation) -%}
create or replace function {{ target_relation.render() }} ({{ formatted_scalar_function_args_sql() }})
returns {{ model.returns.data_type }}
{{ {'deterministic': 'deterministic', 'non-deterministic': 'not deterministic'}.get(config.get('volatility'), '') }}
return {{ compiled_code }}
{%- endmacro %}
