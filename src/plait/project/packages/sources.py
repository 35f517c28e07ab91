"""From an entry to a package's files, by way of the cache. Each thing is fetched once, however often it is wanted."""

import os
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from plait.diagnostics import Diagnostic, PlaitError, default_place, warning
from plait.project.packages import cache, git
from plait.project.packages.download import download
from plait.project.packages.entries import Entry
from plait.project.packages.hub import DEFAULT_URL, Listing, fetch_listing

PARALLEL_DOWNLOADS = 8
Result = TypeVar("Result")


def in_parallel(work: Callable[[Entry], Result], entries: Iterable[Entry]) -> list[Result]:
    """Do the work for each entry. A failure that has no place of its own gets its entry's."""

    def placed(entry: Entry) -> Result:
        try:
            return work(entry)
        except PlaitError as problem:
            raise default_place(problem, entry.place) from None

    with ThreadPoolExecutor(PARALLEL_DOWNLOADS) as pool:
        return list(pool.map(placed, entries))


class Sources:
    """`fetched` and `warn` may be called from several threads."""

    def __init__(
        self,
        project_dir: str,
        environment: Mapping[str, str],
        fetched: Callable[[str], None],
        warn: Callable[[Diagnostic], None],
    ) -> None:
        self.project_dir = project_dir
        self.hub = (environment.get("DBT_PACKAGE_HUB_URL") or DEFAULT_URL).rstrip("/")
        self.fetched = fetched
        self.warn = warn
        self.listings: dict[str, Listing] = {}
        self._commits: dict[tuple[str, str], str] = {}
        self._folders: dict[tuple[str, ...], str] = {}

    def listing(self, entry: Entry) -> Listing:
        if entry.source not in self.listings:
            self.listings[entry.source] = fetch_listing(self.hub, entry.source)
        return self.listings[entry.source]

    def commit(self, entry: Entry) -> str:
        key = (entry.git_url, entry.revision)
        if key not in self._commits:
            self._commits[key] = git.find_commit(entry, self.project_dir)
        return self._commits[key]

    def folder(self, entry: Entry) -> str:
        """Where the package's dbt_project.yml is. A hub entry must name one exact version."""
        if entry.kind == "local":
            # dbt reads a local path from the root project, also when another package declares it.
            folder = os.path.abspath(os.path.join(self.project_dir, os.path.expanduser(entry.source)))
        elif entry.kind == "package":
            folder = _top_folder(self._hub_files(entry))
        elif entry.kind == "tarball":
            folder = _top_folder(self._tarball_files(entry))
        else:
            folder = os.path.join(self._git_files(entry), "package", entry.subdirectory)
        if not os.path.isfile(os.path.join(folder, "dbt_project.yml")):
            hints = {"local": "The path starts at the root project's folder.", "git": "Check `subdirectory`."}
            raise entry.problem(f"{entry.label} has no dbt_project.yml.", hints.get(entry.kind, ""))
        return folder

    def _hub_files(self, entry: Entry) -> str:
        version = entry.version

        def fetch(scratch: str) -> str:
            release = self.listing(entry).versions.get(version)
            if release is None:
                message = f"The hub has no version {version} of {entry.label}."
                raise entry.problem(message, "Run `plait deps --upgrade`.", "package-not-found")
            return self._download(entry, release.downloads.tarball, scratch)

        return self._stored(entry, (self.hub, entry.source, version), fetch)

    def _git_files(self, entry: Entry) -> str:
        commit = self.commit(entry)
        return self._stored(
            entry, ("git", commit, entry.subdirectory), lambda work: git.export(entry, commit, self.project_dir, work)
        )

    def _tarball_files(self, entry: Entry) -> str:
        # Nothing pins what a URL serves, so the cache stands in only when the download fails.
        key = ("tarball", entry.source)
        return self._stored(entry, key, lambda work: self._download(entry, entry.source, work), changes=True)

    def _stored(self, entry: Entry, key: tuple[str, ...], fetch: Callable[[str], str], changes: bool = False) -> str:
        if key in self._folders:
            return self._folders[key]
        folder = None if changes else cache.find(key)
        if folder is None:
            try:
                with cache.scratch() as scratch:
                    folder = cache.keep(key, fetch(scratch), entry.label)
                self.fetched(entry.label)
            except PlaitError as problem:
                failure = problem.diagnostics[0]
                folder = cache.find(key) if changes and failure.code == "download-failed" else None
                if folder is None:
                    raise
                hint = "The copy that was downloaded earlier is used."
                self.warn(warning("package-from-cache", failure.message, entry.place, hint))
        self._folders[key] = folder
        return folder

    def _download(self, entry: Entry, url: str, scratch: str) -> str:
        path = os.path.join(scratch, "package.tar.gz")
        with open(path, "wb") as file:
            download(url, file, entry.label)
        return path


def _top_folder(unpacked: str) -> str:
    """Archives usually wrap the package in one folder. Those made on macOS put hidden files beside it."""
    names = [name for name in os.listdir(unpacked) if not name.startswith((".", "__MACOSX"))]
    wrapped = len(names) == 1 and os.path.isdir(os.path.join(unpacked, names[0]))
    return os.path.join(unpacked, names[0]) if wrapped else unpacked
