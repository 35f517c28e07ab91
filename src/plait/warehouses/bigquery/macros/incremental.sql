{# Increments on BigQuery, where each job is slow and each byte read is billed: the model's query goes into the write. #}

{% macro declare_dbt_max_partition(relation, partition_by, compiled_code, language='sql') -%}
  {%- if partition_by and '_dbt_max_partition' in compiled_code -%}
    {%- set value = partition_by.render_wrapped() if partition_by.time_ingestion_partitioning else partition_by.field -%}
declare _dbt_max_partition {{ partition_by.data_type_for_partition() }}
    {%- if load_cached_relation(relation) %} default (
  select max({{ value }}) from {{ relation.render() }} where {{ partition_by.column }} is not null
){% endif %};
{% endif -%}
{%- endmacro %}

{# A write whose shared macro puts the header in front of it, as dbt's does. The variable has to come before that. #}
{% macro plait_declaring(sql) -%}
  {{ declare_dbt_max_partition(this, adapter.parse_partition_by(config.get('partition_by')), sql) ~ sql }}
{%- endmacro %}

{% macro bigquery__get_incremental_default_sql(arg_dict) %}{% do return(get_incremental_merge_sql(arg_dict)) %}{% endmacro %}

{% macro bigquery__get_incremental_append_sql(arg_dict) -%}
  {%- set rows = arg_dict.temp_relation -%}
  {{ plait_preamble(rows.query) if rows.type == 'query' -}}
  {{ get_insert_into_sql(arg_dict.target_relation, plait_timed(rows), plait_written_columns(arg_dict)) }}
{%- endmacro %}

{% macro bigquery__get_incremental_merge_sql(arg_dict) %}
  {% set keys, rows = plait_key_parts(arg_dict.unique_key), plait_timed(arg_dict.temp_relation) %}
  {% if not keys %}{% do return(get_incremental_append_sql(arg_dict)) %}{% endif %}
  {% set given = normalize_incremental_predicates(arg_dict.incremental_predicates) %}
  {% set predicates = given + [predicate_for_avoid_require_partition_filter()] | select | list %}
  {# A source that is text gets the header, which the query or a predicate may need. #}
  {% set source = rows | string if rows.type == 'query' or given else rows %}
  {% do return(plait_declaring(
    get_merge_sql(arg_dict.target_relation, source, arg_dict.unique_key, plait_written_columns(arg_dict), predicates))) %}
{% endmacro %}

{# As Google's reference spells it. `is not distinct from` would stop a merge from seeing a filter on the partitions. #}
{% macro bigquery__plait_keys_match(keys, left, right, sides) -%}
  {%- for one, other in zip(left, right) -%}
    ({{ one }} = {{ other }}
    {%- if not context.get('plait_has_whole_keys') %} or ({{ one }} is null and {{ other }} is null){% endif -%}
    ){{ ' and ' if not loop.last }}
  {%- endfor -%}
{%- endmacro %}

{% macro predicate_for_avoid_require_partition_filter(target='DBT_INTERNAL_DEST') %}
  {% set partitioning = adapter.parse_partition_by(config.get('partition_by')) %}
  {% if not (partitioning and config.get('require_partition_filter')) %}{% do return(none) %}{% endif %}
  {% set column = (target ~ '.' if target else '') ~ partitioning.column %}
  {% do return('(' ~ column ~ ' is null or ' ~ column ~ ' is not null)') %}
{% endmacro %}
