"""A project's files as a git commit has them, in another folder. The repository and its checkout are only read."""

import os
import subprocess
from tempfile import TemporaryDirectory

from plait.diagnostics import PlaitError, error
from plait.files.paths import contains

_MAIN_BRANCHES = ("main", "master")
_LINK, _SUBMODULE = "120000", "160000"
_SHALLOW = "In a shallow clone, fetch the history first. On GitHub Actions that is `fetch-depth: 0`."
# Even a private index would otherwise leave files in .git, or run the repository's hooks.
_SETTINGS = (
    "core.splitIndex=false",
    "core.fsmonitor=false",
    "core.sparseCheckout=false",
    f"core.hooksPath={os.devnull}",
    "protocol.ext.allow=never",  # A package's address must not run a command.
)
# Inside a git hook, these would point a command at the hook's repository, by paths that are relative to another folder.
_SET_IN_HOOKS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")


def git(folder: str, *arguments: str, index: str = "", given: bytes = b"") -> str:
    environment = {name: value for name, value in os.environ.items() if name not in _SET_IN_HOOKS}
    environment |= {"GIT_INDEX_FILE": index} if index else {}
    command = ["git", "--literal-pathspecs", *(word for each in _SETTINGS for word in ("-c", each)), *arguments]
    try:
        done = subprocess.run(command, cwd=folder, env=environment, input=given, capture_output=True)
    except FileNotFoundError:
        raise error("no-base", "This needs git. Install it, and put it on PATH.") from None
    if done.returncode:
        raise error("no-base", f"Git failed: {done.stderr.decode(errors='replace').strip()}")
    return os.fsdecode(done.stdout).removesuffix("\n")


def repository_of(folder: str) -> str:
    try:
        return os.path.realpath(git(folder, "rev-parse", "--show-toplevel"))
    except PlaitError as problem:
        hint = "Put the project in a git repository, or pass --state with the artifacts of the earlier code."
        raise error("no-base", problem.diagnostics[0].message, hint=hint) from None


def find_commit(repository: str, reference: str) -> str:
    """`main...` is where the branch left `main`, as in `git diff`. With no reference, the main branch is meant so."""
    if reference and not reference.endswith("..."):
        return _commit(repository, reference)
    branches = [_commit(repository, reference.removesuffix("..."))] if reference else _main_branch(repository)
    try:
        return git(repository, "merge-base", "HEAD", *branches)
    except PlaitError:
        raise error("no-base", f"HEAD shares no commit with {reference or 'the main branch'}.", hint=_SHALLOW) from None


def _commit(repository: str, reference: str) -> str:
    try:
        return git(repository, "rev-parse", "--verify", "--end-of-options", f"{reference}^{{commit}}")
    except PlaitError:
        hint = f"Give a branch, a tag or a commit, such as origin/main or HEAD~1. {_SHALLOW}"
        raise error("no-base", f"Git knows no commit called `{reference}`.", hint=hint) from None


def _main_branch(repository: str) -> list[str]:
    """Both the local branch and the remote's, since either may be behind."""
    listed = git(repository, "for-each-ref", "--format=%(refname) %(symref)", "refs/heads", "refs/remotes/origin")
    known = dict(line.split(" ") for line in listed.splitlines())
    for name in (known.get("refs/remotes/origin/HEAD", "").removeprefix("refs/remotes/origin/"), *_MAIN_BRANCHES):
        if found := [each for each in (f"refs/heads/{name}", f"refs/remotes/origin/{name}") if each in known]:
            return found
    raise error("no-base", "The repository has no branch called main or master.", hint=f"Pass --base. {_SHALLOW}")


def export(repository: str, commit: str, wanted: str, destination: str) -> str:
    """Write the commit's files below `wanted`, and what their links lead to, and return the place of the copy."""
    with TemporaryDirectory() as folder:
        index = os.path.join(folder, "index")
        git(repository, "read-tree", commit, index=index)
        pending, done = [os.path.relpath(wanted, repository)], set[str]()
        while pending:
            listed = git(repository, "ls-files", "-z", "--stage", "--", pending.pop(), index=index)
            entries = (entry.split("\t", 1) for entry in listed.split("\0") if entry)
            modes = {path: details.split() for details, path in entries if path not in done}
            done |= modes.keys()
            paths = os.fsencode("\0".join(modes))
            # Unlike `git archive`, this leaves out nothing that a checkout would have.
            options = ("--force", "-z", "--stdin", f"--prefix={destination}/")
            git(repository, "checkout-index", *options, index=index, given=paths)
            for path, (mode, name, _) in modes.items():
                copy, original = os.path.join(destination, path), os.path.join(repository, path)
                if mode == _LINK and contains(destination, target := os.path.realpath(copy)):
                    pending.append(os.path.relpath(target, destination))
                elif mode == _SUBMODULE and os.path.exists(os.path.join(original, ".git")):
                    export(original, name, original, copy)
    return os.path.normpath(os.path.join(destination, os.path.relpath(wanted, repository)))
