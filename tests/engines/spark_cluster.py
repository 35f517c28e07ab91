"""Build examples/shop on a Spark master with two workers, all on loopback, and compare its rows with DuckDB's.

    PYTHONPATH=tests python -m engines.spark_cluster

It starts six JVMs, which is why it is a script and no test. The snapshot is left out, because it needs Delta.
"""

import json
import shutil
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import duckdb
from conftest import Sandbox
from engines.emulators import free_port, serving
from engines.rows import rows
from engines.spark_servers import ON_LOOPBACK, SMALL, connect_server, sandbox_on, spark_home
from warehouses.test_same_rows import SHOP, SHOP_QUERIES, build_shop

JAVA_OPTIONS = SMALL["spark.driver.extraJavaOptions"]


def start(running, folder, role, *arguments):
    """A master or a worker, and its port."""
    port = free_port()
    folder.mkdir()
    command = [spark_home() / "bin" / "spark-class", f"org.apache.spark.deploy.{role.lower()}.{role}"]
    command += ["--host", "127.0.0.1", "--port", str(port), "--webui-port", str(free_port()), *arguments]
    variables = {"SPARK_HOME": str(spark_home()), "SPARK_SCALA_VERSION": "2.13", "SPARK_WORKER_DIR": str(folder)}
    variables["SPARK_DAEMON_JAVA_OPTS"] = f"{JAVA_OPTIONS} -Dspark.master.rest.enabled=false"
    return running.enter_context(serving(command, port, str(folder), **variables, **ON_LOOPBACK))


def tasks_by_executor(events):
    lines = (line for path in events.iterdir() for line in path.read_text().splitlines(keepends=True))
    ended = (json.loads(line) for line in lines if '"SparkListenerTaskEnd"' in line and line.endswith("\n"))
    return Counter(event["Task Info"]["Executor ID"] for event in ended)


def main():
    with (
        tempfile.TemporaryDirectory(prefix="plait-cluster-", ignore_cleanup_errors=True) as name,
        ExitStack() as running,
    ):
        folder = Path(name)
        master = f"spark://127.0.0.1:{start(running, folder / 'master', 'Master')}"
        for worker in ("first", "second"):
            start(running, folder / worker, "Worker", "--cores", "1", "--memory", "1g", master)
        (events := folder / "events").mkdir()
        settings = {"spark.master": master, "spark.executor.extraJavaOptions": JAVA_OPTIONS}
        settings |= {"spark.default.parallelism": 2, "spark.sql.shuffle.partitions": 2, "spark.eventLog.dir": events}
        settings |= {"spark.eventLog.enabled": "true", "spark.eventLog.compress": "false"}
        port = running.enter_context(connect_server(settings | {"spark.eventLog.rolling.enabled": "false"}))

        shop = running.enter_context(sandbox_on(folder / "spark", f"sc://127.0.0.1:{port}"))
        shutil.copytree(
            SHOP, shop.path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("target", "logs", "*.duckdb")
        )
        shop.write({"dbt_project.yml": shop.read("dbt_project.yml") + "\nprofile: shop\n"})
        print(*shop.run("build --exclude resource_type:snapshot").splitlines()[-2:], sep="\n")

        database = folder / "duckdb" / "shop.duckdb"
        output = {"type": "duckdb", "path": database.name}
        expected = build_shop(
            Sandbox(database.parent, output, lambda sql: duckdb.connect(database).sql(sql).fetchall())
        )
        queries = [query for query in SHOP_QUERIES if "product_prices" not in query]
        different = [query for query in queries if rows(shop, query) != expected[query]]
        tasks = tasks_by_executor(events)
    print(f"{len(queries) - len(different)} of {len(queries)} queries give DuckDB's rows.", *different, sep="\n")
    print(f"Tasks by executor: {dict(tasks)}")
    return 1 if different or len(tasks) < 2 else 0


if __name__ == "__main__":
    sys.exit(main())
