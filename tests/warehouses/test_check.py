"""`check` on every engine that can bind a query."""

from plait import Project

FILES = {
    "seeds/sales.csv": "id,state,amount,sold\n1,open,5.5,2024-01-01\n",
    "models/stg.sql": "select id, upper(state) as loud, amount * 2 as doubled, sold from {{ ref('sales') }}",
    "models/report.sql": "select s.loud, sum(doubled) as total, max(sold) as latest from {{ ref('stg') }} s group by 1",
}


def test_the_engine_binds_unbuilt_models(warehouse):
    warehouse.write(FILES)
    report = Project(warehouse.path).check()
    assert report.findings == []
    if warehouse.engine == "trino":  # dbt's adapters have no way to describe a query.
        assert len(report.names_only) == 2
        return
    assert len(report.checked) == 2, report
    warehouse.write({"models/misspelt.sql": "select\n  lenght(loud) as n\nfrom {{ ref('stg') }}"})
    report = Project(warehouse.path).check()
    if warehouse.engine in ("bigquery", "snowflake"):  # The emulators refuse in their own words.
        assert not report.success or list(report.names_only) == ["model.shop.misspelt"]
    else:
        assert [(each.code, str(each.place)) for each in report.findings] == [("invalid-sql", "models/misspelt.sql:2")]
