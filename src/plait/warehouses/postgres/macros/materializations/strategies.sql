{% macro postgres__get_incremental_microbatch_sql(arg_dict) %}
  {% if not arg_dict['unique_key'] %}
    {% do exceptions.raise_compiler_error("On PostgreSQL, 'microbatch' requires a `unique_key` config.") %}
  {% endif %}
  {% do return(get_incremental_merge_sql(arg_dict)) %}
{% endmacro %}

{% macro postgres__snapshot_merge_sql(target, source, insert_cols) -%}
  {{ plait_snapshot_update_insert_sql(target, source, insert_cols) }}
{%- endmacro %}

{#
  PostgreSQL can neither hash nor index `is not distinct from`, so it would compare every row with every other.
  A part that has no NULLs on one side needs only `=`. Any other is compared as an array of one element, where NULLs
  are equal and a hash join still applies. Both arrays must be of one type.
#}
{% macro postgres__plait_keys_match(keys, left, right, sides) -%}
  {%- set source = sides[0] ~ (' as plait_source' if (sides[0] | string | trim).endswith(')') else '') -%}
  {%- call statement('plait_null_keys', fetch_result=true, auto_begin=false) -%}
    select {% for key in keys %}bool_or(({{ key }}) is null){{ ', ' if not loop.last }}{% endfor %} from {{ source }}
  {%- endcall -%}
  {%- set has_nulls = load_result('plait_null_keys').data[0] if execute else [] -%}
  {%- for key in keys -%}
    {%- if has_nulls[loop.index0] -%}
      {%- call statement('plait_key_type', fetch_result=true, auto_begin=false) -%}
        select format_type(pg_typeof((
          select {{ key }} from {{ source }} where false union all select {{ key }} from {{ sides[1] }} where false
        )), -1)
      {%- endcall -%}
      {%- set type = load_result('plait_key_type').data[0][0] -%}
      array[cast({{ left[loop.index0] }} as {{ type }})] = array[cast({{ right[loop.index0] }} as {{ type }})]
    {%- else -%}
      ({{ left[loop.index0] }}) = ({{ right[loop.index0] }})
    {%- endif -%}
    {{ ' and ' if not loop.last }}
  {%- endfor -%}
{%- endmacro %}
