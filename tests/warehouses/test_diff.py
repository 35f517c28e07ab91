"""`plait diff` on every engine."""

from plait import Project

NESTED = {
    "bigquery": "[{}]",
    "snowflake": "array_construct({})",
    "spark": "array({})",
    "postgres": "array[{}]",
    "trino": "array[{}]",
}


def test_a_change_is_found_and_nothing_is_left(warehouse):
    def files(sign):
        nested = NESTED.get(warehouse.engine, "[{}]").format(f"id {sign} 1")
        lines = "{{ ref('lines') }}"
        return {
            "models/keyed.sql": f"""{{{{ config(materialized='incremental', unique_key='id') }}}}
                select id, shop, price {sign} 1 as net, {nested} as pair from {lines}""",
            "models/loose.sql": f"select shop, cast(price as {{{{ dbt.type_float() }}}}) {sign} 1 as net from {lines}",
            "models/repeated.sql": f"""{{{{ config(unique_key='shop') }}}}
                select shop, price {sign} 1 as net from {lines}""",
        }

    warehouse.write({"seeds/lines.csv": "id,price,shop\n1,100,a\n2,40,a\n3,10,\n"} | files("-"))
    project = Project(warehouse.path)
    assert project.seed(target_path="before").success

    def schemas():
        return sorted(project.render("{{ adapter.list_schemas(target.database) | join(',') }}").split(","))

    before = schemas()
    warehouse.write(files("+"))
    diff = project.diff(state="before")
    assert [str(each) for model in diff.models for each in model.errors] == []
    found = {
        model.name: (
            model.rows_added,
            model.rows_changed,
            [each.changed for each in model.columns],
            len(model.examples),
        )
        for model in diff.models
    }
    assert found == {"keyed": (0, 3, [0, 0, 3, 3], 3), "loose": (3, 0, [0, 3], 6), "repeated": (2, 1, [0, 1], 5)}
    assert [each.shift for model in diff.models for each in model.columns if each.name.lower() == "net"] == [6, 6, 6]
    assert schemas() == before
    assert (diff.estimated_bytes is not None) == (warehouse.engine == "bigquery")
