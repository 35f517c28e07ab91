"""One commit of a git repository as a tar archive. No clone is kept, so no URL or token reaches the disk."""

import os
import re

from plait.diagnostics import PlaitError
from plait.project.packages.entries import Entry, without_credentials
from plait.project.revision import git


def find_commit(entry: Entry, project_dir: str) -> str:
    """The commit that the entry's revision names now. A tag beats a branch of the same name, as in dbt."""
    revision = entry.revision or "HEAD"
    if re.fullmatch(r"[0-9a-f]{40}", revision):
        return revision
    names = [f"refs/tags/{revision}^{{}}", f"refs/tags/{revision}", f"refs/heads/{revision}"]
    names += [f"{revision}^{{}}", revision, f"refs/{revision}"]
    lines = _git(entry, project_dir, "ls-remote", "--", entry.git_url, *names).splitlines()
    commits = {name: commit for commit, _, name in (line.partition("\t") for line in lines)}
    for name in names:
        if name in commits:
            return commits[name]
    hint = "Give a tag, a branch or all 40 characters of a commit."
    raise entry.problem(f"{entry.label} has no revision `{revision}`.", hint, "package-not-found")


def export(entry: Entry, commit: str, project_dir: str, scratch: str) -> str:
    """Write the commit's files to an archive in `scratch`, and return its path."""
    repository, archive = os.path.join(scratch, "repository"), os.path.join(scratch, "package.tar")
    _git(entry, project_dir, "init", "--quiet", "--bare", "--template=", repository)
    # A checkout, which is what dbt installs, ignores these two attributes.
    os.makedirs(os.path.join(repository, "info"), exist_ok=True)
    with open(os.path.join(repository, "info", "attributes"), "w") as attributes:
        attributes.write("* -export-ignore -export-subst\n")
    inside = f"--git-dir={repository}"
    fetch = (inside, "fetch", "--quiet", "--no-tags", "--no-write-fetch-head")
    try:
        _git(entry, project_dir, *fetch, "--depth=1", "--", entry.git_url, commit)
    except PlaitError:
        # Not every server hands out a commit by its id, or a shallow history.
        _git(entry, project_dir, *fetch, "--", entry.git_url, "refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*")
    export = (inside, "archive", "--format=tar", "--prefix=package/", f"--output={archive}", commit)
    _git(entry, project_dir, *export, "--", os.path.normpath(entry.subdirectory))
    return archive


def _git(entry: Entry, folder: str, *arguments: str) -> str:
    try:
        return git(folder, *arguments)
    except PlaitError as fault:
        reason = without_credentials(fault.diagnostics[0].message)
        raise entry.problem(f"Cannot fetch {entry.label}.", reason, "download-failed") from None
