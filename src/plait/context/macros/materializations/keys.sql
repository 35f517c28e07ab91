{# How rows are matched on a `unique_key`. A NULL part matches a NULL part. #}

{#
  The condition under which two rows have one key. `left` and `right` spell each of `keys` for the two rows.
  `sides` are the two relations, the one that is cheaper to read first, for an engine that has to look at them.
#}
{% macro default__plait_keys_match(keys, left, right, sides) -%}
  {%- for key in keys -%}
    ({{ left[loop.index0] }}) is not distinct from ({{ right[loop.index0] }}){{ ' and ' if not loop.last }}
  {%- endfor -%}
{%- endmacro %}

{% macro plait_prefixed(prefix, names) %}
  {% set spelled = [] %}
  {% for name in names %}{% do spelled.append(prefix ~ name) %}{% endfor %}
  {% do return(spelled) %}
{% endmacro %}

{% macro default__get_merge_unique_key_match(source_unique_key, target_unique_key) %}
  {% do return(equals(source_unique_key, target_unique_key) | trim) %}
{% endmacro %}
