"""An engine with no parent, on one SQLite file."""

import os
import sqlite3
from contextlib import contextmanager
from hashlib import md5

from plait.warehouses.engine import Connection, Dialect, Engine, Result, Warehouse, WarehouseError
from plait.warehouses.statements import split_statements

DIALECT = Dialect(
    name="own",
    sqlglot_name="sqlite",
    unquoted_case="kept",
    case_sensitive=False,
    binding_character="?",
    renames=frozenset({"table"}),
    incremental_strategies=("append", "delete+insert"),
    value_types=dict.fromkeys(("date", "time", "timestamp"), "text"),
)


class SQLiteConnection(Connection):
    def __init__(self, path):
        self.native = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        self.native.execute("pragma legacy_alter_table = on")  # Otherwise a view follows its table's rename.
        self.native.create_function("md5", 1, lambda text: text and md5(text.encode()).hexdigest())

    def execute(self, sql, bindings=None, *, fetch=False, limit=None):
        cursor = self.native.cursor()
        with self.errors(sql):
            for statement in split_statements(sql, DIALECT):
                cursor.execute(statement.text, bindings or ())
            return Result(columns=[(name, "") for name, *_ in cursor.description or ()], rows=cursor.fetchall()[:limit])

    def begin(self):
        self.execute("begin immediate")

    def commit(self):
        self.native.commit()

    def rollback(self):
        self.native.rollback()

    def cancel(self):
        self.native.interrupt()

    @contextmanager
    def errors(self, sql):
        try:
            yield
        except sqlite3.Error as problem:
            raise WarehouseError(str(problem), sql) from None

    def close(self):
        self.native.close()


class SQLiteWarehouse(Warehouse):
    def __init__(self, output, project_folder):
        self.path = os.path.join(project_folder, output["path"])

    def connect(self):
        return SQLiteConnection(self.path)


ENGINE = Engine(
    dialect=DIALECT,
    describe_target=lambda output, project_folder: {"database": None, "schema": "main"},
    open=SQLiteWarehouse,
    macro_folder=os.path.dirname(__file__),
)
