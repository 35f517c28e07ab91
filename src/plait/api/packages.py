"""`deps`, which needs neither a profile nor the packages that it is about to install."""

import os

from msgspec.structs import replace

from plait.api.options import settle
from plait.api.secrets import Scrubber
from plait.context.events import Listener, Message
from plait.diagnostics import Diagnostic, Place, PlaitError
from plait.project.flags import Flags
from plait.project.load import Start, load_root
from plait.project.names import secrets_of
from plait.project.packages.adding import Addition
from plait.project.packages.install import Installed, install
from plait.project.packages.resolve import Resolver
from plait.project.packages.sources import Sources
from plait.project.rendering import render_values
from plait.project.strictness import verdict


def install_packages(
    path: str,
    flags: Flags,
    listener: Listener,
    scrub: Scrubber,
    *,
    upgrade: bool = False,
    lock: bool = False,
    add: str | None = None,
    source: str = "hub",
) -> list[Installed]:
    root = load_root(path, flags)
    start = Start(path, flags)
    flags, environment = settle(flags, root.settings.get("flags", {})), start.environment
    scrub.learn(secrets_of(environment))

    def warn(diagnostic: Diagnostic) -> None:
        if (found := verdict(flags, diagnostic.code)) == "error":
            raise PlaitError(replace(diagnostic, severity="error"))
        if found == "warn":
            listener(scrub(diagnostic))

    namespace = start.namespace(secrets=True)
    sources = Sources(root.dir, environment, lambda label: listener(scrub(Message(f"Fetched {label}"))), warn)
    resolver = Resolver(sources, lambda value: render_values(value, namespace), bool(flags.version_check))
    destination = None if lock else os.path.realpath(os.path.join(root.dir, root.install_path))
    try:
        installed = install(resolver, destination, environment, upgrade, Addition(add, source) if add else None)
    except OSError as problem:
        place = Place(str(problem.filename)) if problem.filename else None
        hint = "Check the permissions and the free space. PLAIT_CACHE_DIR moves the cache."
        failure = Diagnostic("unwritable-file", f"Cannot install packages: {problem.strerror or problem}.", place, hint)
        raise PlaitError(scrub(failure)) from None
    except PlaitError as problem:
        raise PlaitError(*scrub(problem.diagnostics)) from None
    return [replace(package, source=scrub(package.source)) for package in installed]
