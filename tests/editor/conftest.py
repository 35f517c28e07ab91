import pytest

FILES = {
    "seeds/raw_orders.csv": "id,status,gross,fee\n1,paid,10,1\n2,open,20,2\n3,shipped,30,3\n",
    "macros/money.sql": """
        {% macro net(gross, fee='0') -%}
          {# What is left after the fee. #}{{ return(adapter.dispatch('net')(gross, fee)) }}
        {%- endmacro %}
        {% macro default__net(gross, fee) %}{{ gross }} - {{ fee }}{% endmacro %}
        {% macro duckdb__net(gross, fee) %}({{ gross }} - {{ fee }}){% endmacro %}
        {% test positive(model, column_name) %}select * from {{ model }} where {{ column_name }} <= 0{% endtest %}
        """,
    "models/words.md": "{% docs amount_word %}Before <b>fees</b>.{% enddocs %}\n",
    "models/orders.sql": """
        with kept as (
            select id, status, cast(gross as integer) as amount, fee from {{ ref('raw_orders') }}
            where gross >= {{ var('floor') }}
        )
        select * from kept
        """,
    "models/sales.sql": """
        {{ config(materialized='table') }}
        select o.id, o.amount, {{ net('amount', 'fee') }} as profit, round(fee * 100.0 / amount, 1) as share
        from {{ ref('orders') }} as o
        where status in ('paid', 'shipped')
        """,
    "models/report.sql": """
        select sum(amount) as total, max(ROUND(profit*100.0/amount, 1)) as best, count(*) as n
        from {{ ref("sales") }}
        where id in (select id from {{ ref('orders') }} where status in ('paid','shipped'))
        """,
    "models/models.yml": """
        sources:
          - name: web
            tables:
              - name: visits
                columns: [{name: page, data_type: varchar}]
        models:
          - name: orders  # The amount is in euros.
            columns:
              - name: amount
                description: "{{ doc('amount_word') }}"
                data_tests: [not_null, positive]
          - name: sales
            columns:
              - name: amount
                data_tests:
                  - relationships: {arguments: {to: ref('orders'), field: amount}}
        unit_tests:
          - name: keeps_the_paid
            model: sales
            given: [{input: ref('orders'), rows: [{id: 1, status: paid, amount: 10, fee: 1}]}]
            expect: {rows: [{amount: 10, profit: 9}]}
        """,
    "models/pages.sql": "{{ config(materialized='ephemeral') }}select page from {{ source('web', 'visits') }}\n",
}


@pytest.fixture
def shop(project):
    project.configure(vars={"floor": 5}, models={"shop": {"orders": {"+tags": "base"}}})
    project.write({path: text.removeprefix("\n") for path, text in FILES.items()})
    return project
