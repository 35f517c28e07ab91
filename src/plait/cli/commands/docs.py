"""`plait docs generate` and `plait docs serve`."""

import os
from contextlib import suppress

import click

from plait.api.project import Project
from plait.cli.command import plait_command
from plait.cli.options import SELECTION
from plait.cli.output import Output


@plait_command("generate", *SELECTION, "threads", data=True)
@click.option("--static", is_flag=True, help="Also write static_index.html, which holds the images too.")
@click.option("--compile/--no-compile", default=True, help="Whether to compile, for the SQL and the column lineage.")
@click.option("--empty-catalog", is_flag=True, help="Do not ask the warehouse for its tables and columns.")
@click.option("--profile-data", is_flag=True, help="Add each column's profile. --profile with no name does the same.")
def generate(
    project: Project, out: Output, static: bool, compile: bool, empty_catalog: bool, profile_data: bool
) -> int:
    """Write the docs site and catalog.json to target/."""
    from plait.site.generation import generate_docs

    if profile_data and empty_catalog:
        raise click.UsageError("Profiles need the catalog, so leave out --empty-catalog.")
    site = generate_docs(
        project, static=static, compile=compile, empty_catalog=empty_catalog, profile_data=profile_data
    )
    out.errors(site.problems)
    lacking = ", without what failed above" if site.problems else ". Open it, or run `plait docs serve`"
    out.say(f"Wrote {os.path.relpath(site.path)}{lacking}.")
    return 1 if site.problems else 0


@plait_command("serve", data=True)
@click.option("--host", default="127.0.0.1", metavar="ADDRESS", help="The address to listen on. Default: 127.0.0.1.")
@click.option("--port", type=click.IntRange(0, 65535), default=8080, metavar="N", help="Default: 8080.")
@click.option("--browser/--no-browser", default=True, help="Whether to open the site in a browser.")
def serve(project: Project, out: Output, host: str, port: int, browser: bool) -> None:
    """Serve the docs site until Ctrl-C."""
    import threading
    import webbrowser

    from plait.site.server import docs_server

    with docs_server(project, host, port) as server, suppress(KeyboardInterrupt):
        address = f"http://{f'[{host}]' if ':' in host else host}:{server.server_port}"
        out.result(f"Serving the docs at {address}. Press Ctrl-C to stop.")
        if browser:  # Opening may wait for the browser, which waits for the server.
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        server.serve_forever()


class Docs(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """`--profile NAME` chooses the connection, as in every command. With no name it asks for data profiles."""
        following = [*args[1:], "-"]
        words = [
            "--profile-data" if word == "--profile" and after[:1] == "-" else word
            for word, after in zip(args, following, strict=False)
        ]
        return super().parse_args(ctx, words)


command = Docs("docs", [generate, serve], help="Write and serve the project's docs site.")
