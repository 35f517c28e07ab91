"""Runs in the zetasql environment. Reads `{"tables", "parse", "analyze"}` as JSON, and prints the objections."""

import json
import sys

from zetasql.api import Analyzer, CatalogBuilder, Parser, TableBuilder, TypeFactory
from zetasql.types import AnalyzerOptions, LanguageOptions, ProductMode, TypeKind, ZetaSQLBuiltinFunctionOptions


def type_of(written):
    if isinstance(written, dict):
        return TypeFactory.create_struct_type([(name, type_of(kind)) for name, kind in written.items()])
    if isinstance(written, list):
        return TypeFactory.create_array_type(type_of(written[0]))
    return TypeFactory.create_simple_type(getattr(TypeKind, f"TYPE_{written}"))


def main():
    given = json.load(sys.stdin)
    language = LanguageOptions.maximum_features()
    language.product_mode = ProductMode.PRODUCT_EXTERNAL
    catalog = CatalogBuilder("catalog").with_builtin_functions(ZetaSQLBuiltinFunctionOptions(language_options=language))
    for name, columns in given["tables"].items():
        table = TableBuilder(name)
        for column, kind in columns.items():
            table.add_column(column, type_of(kind))
        catalog.add_table(table.build())
    analyzer = Analyzer(AnalyzerOptions(language_options=language), catalog.build())
    objections = {}
    for key, check in (("parse", Parser(language).parse_script), ("analyze", analyzer.analyze_statement)):
        for sql in given[key]:
            try:
                check(sql)
            except Exception as problem:
                objections[sql] = str(problem)
    print(json.dumps(objections))


if __name__ == "__main__":
    main()
