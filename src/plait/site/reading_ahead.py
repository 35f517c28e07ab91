"""Read the models' SQL for column lineage on other cores, while this one compiles.

Workers have no connection, so they take the sources' columns from catalog.json, and all that they leave is the cache of
facts. An entry there is used only if its SQL and its tables' columns prove right, so the site is the same without them.
"""

import os
from collections.abc import Callable
from io import FileIO
from mmap import mmap

from msgspec import msgpack

from plait.analysis.analyzer import BUILT_FROM_SQL, Analyzer
from plait.analysis.facts import Table
from plait.api.invocation import Invocation
from plait.context.session import Session
from plait.graph.dag import Graph
from plait.manifest.nodes import Node
from plait.parse.workers import Workers
from plait.warehouses.column import Column
from plait.warehouses.relation import Relation

MODELS_WORTH_A_PROCESS = 60
LAYER_WORTH_A_PROCESS = 150  # Such a worker lasts for one layer, and must copy the memory that it touches.
MODELS_IN_A_BATCH = 8


class _SharedAnalyzer(Analyzer):
    """The models of one layer need nothing of each other, so further workers take some of them."""

    def __init__(self, session: Session, graph: Graph, has_spare_core: Callable[[], bool]) -> None:
        super().__init__(session, graph)
        self._has_spare_core = has_spare_core

    def read(self, nodes: list[Node]) -> None:
        read = super().read
        batches = [nodes[start : start + MODELS_IN_A_BATCH] for start in range(0, len(nodes), MODELS_IN_A_BATCH)]

        def report_on(index: int) -> bytes:
            read(batches[index])
            keys = [node.unique_id for node in batches[index]]
            facts = self.cache.packed(f"{key} {this_exists}" for key in keys for this_exists in (False, True))
            return msgpack.encode((facts, [self.table(key) for key in keys]))

        with Workers() as workers:
            reported: set[int] = set()
            is_shared = False
            for position, batch in enumerate(batches):
                for index, content in workers.results():
                    facts, tables = msgpack.decode(content, type=tuple[bytes, list[Table]])
                    self.cache.add(facts)
                    for table in tables:
                        self.tables.add(table)
                    reported.add(index)
                if position not in reported:
                    read(batch)
                if not is_shared and self._has_spare_core():  # By now the SQL parser is imported.
                    is_shared, left = True, len(nodes) - position * MODELS_IN_A_BATCH
                    workers.start(left // LAYER_WORTH_A_PROCESS, len(batches), report_on)


class ReadingAhead:
    """Use it in a `with`, and `start` it before any connection is opened."""

    def __init__(self, invocation: Invocation) -> None:
        self._invocation = invocation
        self._workers = Workers()
        reading, writing = os.pipe()
        # Reading the first blocks until the second is closed.
        self._catalog_end, self._catalog_pending = FileIO(reading), FileIO(writing, "w")
        self._is_waiting = mmap(-1, 1)  # A byte that the workers see too.

    def __enter__(self) -> "ReadingAhead":
        return self

    def __exit__(self, *_: object) -> None:
        self._workers.__exit__()
        self._catalog_end.close()
        self._catalog_pending.close()
        self._is_waiting.close()

    def start(self) -> None:
        invocation = self._invocation
        models = invocation.manifest.of_type(*BUILT_FROM_SQL)
        if len(models) >= MODELS_WORTH_A_PROCESS and invocation.flags.partial_parse is not False:
            invocation.finish_parse()
            session, graph = invocation.session.with_overrides(output=invocation.output.muted()), invocation.graph
            self._workers.start(1, 1, lambda _: self._read(_SharedAnalyzer(session, graph, self._has_spare_core)))

    def catalog_is_written(self) -> None:
        self._catalog_pending.close()

    def wait(self) -> None:
        self._is_waiting[0] = 1
        self._workers.wait()

    def _has_spare_core(self) -> bool:
        """The caller and the first worker have one each. A further worker on either would only hold them up."""
        return bool(self._is_waiting[0]) or len(os.sched_getaffinity(0)) > 2

    def _read(self, analyzer: Analyzer) -> bytes:
        self._catalog_pending.close()
        access = analyzer.dry_run.access
        access.unreachable, access.has_no_engine = "Another process asks the warehouse.", True
        analyzer.tables.describe = self._after_catalog
        with analyzer:
            analyzer.analyze(analyzer.graph.nodes)
        return b""

    def _after_catalog(self, relation: Relation) -> list[Column]:
        """With no columns from the warehouse, the analyzer turns to catalog.json."""
        self._catalog_end.read()
        return []
