"""SQL given on the command line or through the API, as a node outside the graph."""

from plait.context.session import Session
from plait.diagnostics import PlaitError
from plait.manifest.nodes import Node
from plait.parse.code.templates import complete
from plait.parse.configs.naming import Namer
from plait.parse.configs.precedence import Configs
from plait.parse.job import Job
from plait.parse.linking.linker import Linker
from plait.parse.properties.patches import Patches
from plait.parse.unit import Unit
from plait.project.discovery import File

NAME = "inline_query"


def parse_inline(session: Session, sql: str) -> Node:
    root, configs = session.project.root, Configs(session.project)
    file = File("analysis", root, f"{NAME}.sql", f"{NAME}.sql", "<inline>", NAME, 0, "<inline>")
    job = Job(session, configs, Namer(session), Patches({}, configs.disables), file, Unit(0))
    node = job.add("analysis", NAME, unique_id=f"sql_operation.{root.name}.{NAME}", raw_code=sql)
    complete(job, node, None)
    linker = Linker(session, session.manifest)
    if missing := linker.resolve(node):
        raise PlaitError(linker.missing(node, *missing))
    return node
