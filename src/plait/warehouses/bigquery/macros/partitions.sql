{# Replacing a table's partitions, and filling one that is partitioned by ingestion time. #}

{% macro bigquery__get_incremental_microbatch_sql(arg_dict) %}
  {% do return(get_incremental_insert_overwrite_sql(arg_dict)) %}
{% endmacro %}

{% macro bigquery__get_incremental_insert_overwrite_sql(arg_dict) %}
  {% set table, rows, columns = arg_dict.target_relation, arg_dict.temp_relation, plait_written_columns(arg_dict) %}
  {% set partitioning = adapter.parse_partition_by(config.get('partition_by')) %}
  {% set listed = config.get('partitions') or [] %}
  {% set listed = [listed] if listed is string else listed | list %}
  {% if partitioning.copy_partitions %}
    {% do adapter.copy_partitions(table, rows, partitioning, listed) %}
    {% do return('') %}
  {% elif not listed %}
    {% do return(plait_overwrite_found_sql(table, rows, columns, partitioning)) %}
  {% endif %}
  {% set replaced = partitioning.render_wrapped('DBT_INTERNAL_DEST') ~ ' in (' ~ listed | join(', ') ~ ')' %}
  {% do return(plait_declaring(get_insert_overwrite_merge_sql(
    table, plait_timed(rows), columns, [replaced], include_sql_header=(config.get('on_schema_change') or 'ignore') == 'ignore'))) %}
{% endmacro %}

{# One script. BigQuery prunes by a variable as it does by a literal, but not by a subquery. #}
{% macro plait_overwrite_found_sql(table, rows, columns, partitioning) -%}
  {%- if rows.type == 'query' -%}
    {%- set query, rows = rows.query, adapter.working_table() -%}
{{ create_table_as(true, rows, query) }};
{% endif -%}
  {%- set rows = plait_timed(rows) -%}
  {%- set replaced = '(' ~ partitioning.is_among('DBT_INTERNAL_DEST', 'plait_starts')
    ~ ') or (plait_has_nulls and DBT_INTERNAL_DEST.' ~ partitioning.column ~ ' is null)' -%}
begin
declare plait_starts array<{{ partitioning.data_type_for_partition() }}> default (
  select array_agg(plait_start order by plait_start) from ({{ plait_partition_starts_sql(partitioning, rows) }})
  where plait_start is not null
);
declare plait_has_nulls bool default (select count(*) > 0 from {{ rows }} where {{ partitioning.column }} is null);
{{ get_insert_overwrite_merge_sql(table, rows, columns, [replaced]) }};
end
{%- endmacro %}

{#
  Where each partition to replace starts. A batch replaces its own partition even if it now has no rows, unless the
  project's default time zone is not UTC: the cast would then name a neighbour's.
#}
{% macro plait_partition_starts_sql(partitioning, rows, listed=[]) -%}
  {%- set column, type = partitioning.column, partitioning.column_type -%}
  {%- set batch = model.batch if (config.get('event_time') or '') | lower == partitioning.field -%}
select distinct {{ partitioning.render_wrapped() }} as plait_start
from (
  {%- for value in listed %}
  {{ 'union all ' if not loop.first }}select cast({{ value }} as {{ type }}) as {{ column }}
  {%- else %}
  select {{ column }} as {{ column }} from {{ rows }}
    {%- if batch %}
  union all select cast(plait_at as {{ type }}) from (select timestamp '{{ batch.event_time_start }}' as plait_at)
  where plait_at = timestamp '{{ batch.event_time_start.strftime('%Y-%m-%d %H:%M:%S') }}'
    {%- endif %}
  {%- endfor %}
)
{%- endmacro %}

{# Ingestion time. The model's `field` is not stored: it becomes each row's _PARTITIONTIME. #}

{% macro plait_timed(rows) %}
  {% set partitioning = adapter.parse_partition_by(config.get('partition_by')) %}
  {% if not partitioning.time_ingestion_partitioning %}{% do return(rows) %}{% endif %}
  {# BigQuery takes only the start of a partition. #}
  {% set start = 'timestamp_trunc(timestamp(' ~ partitioning.field ~ '), ' ~ partitioning.granularity ~ ')' %}
  {% do return(rows.incorporate(query='select ' ~ start ~ ' as _PARTITIONTIME, * from ' ~ rows)) %}
{% endmacro %}

{% macro plait_written_columns(arg_dict) %}
  {% set partitioning, columns = adapter.parse_partition_by(config.get('partition_by')), arg_dict.dest_columns %}
  {% do return(adapter.add_time_ingestion_partition_column(partitioning, columns) if partitioning.time_ingestion_partitioning else columns) %}
{% endmacro %}

{# Such a table cannot be made from a query. It is filled under another name, so that a failure leaves the old one. #}
{% macro plait_create_by_ingestion_time(relation, query, partitioning) -%}
  {%- if (config.get('contract') or {}).get('enforced') or model.resource_type == 'snapshot' -%}
    {%- do exceptions.raise_compiler_error('`time_ingestion_partitioning` does not work with a contract or a snapshot.') -%}
  {%- endif -%}
  {%- set filled = adapter.working_table() -%}
{{ plait_fill_by_ingestion_time(filled, query, partitioning) }};
create or replace table {{ relation.render() }} copy {{ filled }}
{{ bigquery_table_options(config, model) }}
{%- endmacro %}

{% macro plait_fill_by_ingestion_time(table, query, partitioning, temporary=false) -%}
  {%- set columns = partitioning.reject_partition_field_column(
    adapter.get_columns_in_select_sql(get_empty_subquery_sql(query, config.get('sql_header')))) -%}
create or replace table {{ table }} (
  {%- for column in columns %}{{ column.quoted }} {{ column.data_type }}{{ ', ' if not loop.last }}{% endfor -%}
){{ plait_layout_sql() }}
{{ bigquery_table_options(config, model, temporary) }};
{{ get_insert_into_sql(table, plait_timed(table.incorporate(query=query)), plait_written_columns({'dest_columns': columns})) }}
{%- endmacro %}
