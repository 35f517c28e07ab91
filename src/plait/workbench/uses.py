"""Who mentions which macro, read from the templates' text, so that a branch that did not run counts too."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from msgspec import Struct

from plait.context.context import Context
from plait.context.places import place_of, place_of_pattern
from plait.context.session import Session
from plait.diagnostics import Place, PlaitError
from plait.files.nested import strings_in
from plait.graph.dag import reach
from plait.manifest.details import GenericTest
from plait.manifest.nodes import MacroDefinition, Node
from plait.templating.source import Source, Tag
from plait.templating.syntax.scanner import STRING, scan

User = Node | MacroDefinition | None  # None stands for the root project's own settings.
_MENTION = re.compile(r"""(?<!\w)(?:(\w+)\s*\.\s*|(['"]))?([^\W\d]\w*)""")
_CALL = re.compile(r"(?<![\w.|])(?<!\| )(?<!\bis )(?:(\w+)\.)?([^\W\d]\w*)\(")
_PREFIXED = re.compile(r"[a-z0-9]+__(\w+)|test_(\w+)|materialization_(\w+)_[a-z0-9]+|get_incremental_(\w+)_sql")
# dbt calls these by itself, though it has no macro of the name to replace.
_CALLED_BY_NAME = re.compile(r"generate_\w+_name|ref|source|config|function|metric|var|env_var")


class Mention(Struct, gc=False):
    user: User
    owner: str  # What stands before the dot.
    is_quoted: bool
    tag: Tag | None  # None for a word in a node's config.


def spellings(macro: MacroDefinition) -> set[str]:
    """The words by which a template reaches this macro: `x` for `duckdb__x`, `test_x` and the like."""
    names, name = {macro.name}, macro.name
    while found := _PREFIXED.fullmatch(name):
        name = next(filter(None, found.groups()))
        names.add(name)
    if macro.name.startswith("snapshot_") and macro.name.endswith("_strategy"):
        names.add(macro.name.removeprefix("snapshot_").removesuffix("_strategy"))
    return names


class Uses:
    def __init__(self, session: Session) -> None:
        self._session = session
        self.macros = [macro for macro in session.manifest.macros.values() if macro.file]

    @cached_property
    def _mentions(self) -> dict[str, list[Mention]]:
        index: dict[str, list[Mention]] = defaultdict(list)
        for user, tag, text in self._texts():
            for owner, quote, word in dict.fromkeys(_MENTION.findall(text)):
                index[word].append(Mention(user, owner, bool(quote), tag))
        return index

    def _texts(self) -> Iterator[tuple[User, Tag | None, str]]:
        manifest, project = self._session.manifest, self._session.project
        for macro in self.macros:
            source = Source(macro.macro_sql, macro.file, macro.line, f"in macro {macro.name}")
            yield from ((macro, tag, tag.text) for tag in _tags(source)[1:])
        for node in manifest.with_disabled():
            for tag in _tags(Source(node.raw_code, node.file, node.line)) if node.language == "sql" else ():
                yield node, None if node.is_in_yaml else tag, tag.text
            yield node, None, _configured(node)
        settings = [
            package.settings.get(key) for package in project.packages.values() for key in ("query-comment", "vars")
        ]
        yield None, None, " ".join(_jinja_in([*settings, project.vars_for(project.root.name)]))

    def users_of_word(self, word: str) -> list[User]:
        return [mention.user for mention in self._mentions.get(word, ())]

    def callers_of_unknown(self) -> list[User]:
        """Those that call what is neither a macro nor a name of the context. It may be a variable of their own."""
        packages, known = self._session.registry.packages, set(Context(self._session, None).names())
        known |= {"caller", "super", "loop", "if", "elif", "else", "in", "not", "and", "or", "is"}
        return [
            user
            for user, _, text in self._texts()
            for owner, name in _CALL.findall(re.sub(STRING, "", text))
            if (name not in packages[owner] if owner in packages else not owner and name not in known)
            and (user is None or name not in packages.get(user.package_name, ()))
        ]

    def mentions(self, macro: MacroDefinition) -> Iterator[Mention]:
        root, packages = self._session.project.root.name, self._session.registry.packages
        for word in spellings(macro):
            for mention in self._mentions.get(word, ()):
                user = mention.user
                if user is macro or (isinstance(user, MacroDefinition) and _has_parameter(user, word, mention)):
                    continue
                if word != macro.name:
                    is_match = mention.is_quoted or (mention.tag is None and isinstance(user, Node))
                elif mention.owner:
                    is_match = mention.owner == macro.package_name or (
                        mention.owner == "context" and "context" not in packages
                    )
                else:
                    own = root if user is None else user.package_name
                    is_match = mention.is_quoted or macro.package_name in (root, own) or not macro.file
                if is_match:
                    yield mention

    def place(self, mention: Mention, macro: MacroDefinition) -> Place:
        project, user = self._session.project, mention.user
        if mention.tag is not None:
            word = next((each for each in sorted(spellings(macro), key=len)[::-1] if each in mention.tag.text), None)
            return mention.tag.place(word) or Place("")
        if isinstance(user, Node) and user.is_in_yaml:
            return place_of(project, user)
        words = "|".join(map(re.escape, spellings(macro)))
        return place_of_pattern(project, user if isinstance(user, Node) else None, rf"(?<!\w)(?:{words})(?!\w)")

    def is_implicit(self, macro: MacroDefinition) -> bool:
        """Whether it stands in for something built in, and so runs with no template naming it."""
        registry = self._session.registry
        bare = macro.name.partition("__")[2] or macro.name
        if kind := re.fullmatch(r"materialization_(\w+)_[a-z0-9]+", bare):
            bare = f"materialization_{kind[1]}_default"
        return bare in registry.builtins or bool(_CALLED_BY_NAME.fullmatch(bare))

    def unreached(self) -> list[MacroDefinition]:
        """The macros that nothing leads to from a node, a hook or a built-in. Macro tests do not count."""
        leads_to: dict[str, list[str]] = defaultdict(list)
        nodes = [node for node in self._session.manifest.nodes.values() if node.resource_type != "macro_test"]
        # A name that a template puts together is known only from the parse.
        called = {key for node in nodes for key in node.depends_on.macros}
        used = {macro.unique_id for macro in self.macros if self.is_implicit(macro) or macro.unique_id in called}
        for macro in self.macros:
            for user in (mention.user for mention in self.mentions(macro)):
                if isinstance(user, MacroDefinition):
                    leads_to[user.unique_id].append(macro.unique_id)
                elif user is None or user.resource_type != "macro_test":
                    used.add(macro.unique_id)
        used |= reach(leads_to, used)
        return [macro for macro in self.macros if macro.unique_id not in used]


def _has_parameter(macro: MacroDefinition, word: str, mention: Mention) -> bool:
    return not (mention.owner or mention.is_quoted) and any(each.get("name") == word for each in macro.arguments)


def _tags(source: Source) -> list[Tag]:
    try:
        return [tag for tag in scan(source) if tag.keyword != "text"] if "{" in source.text else []
    except PlaitError:
        return []  # Only text that is never rendered gets past the parse like this.


def _configured(node: Node) -> str:
    """The Jinja in a node's config and test arguments, and the names in it that choose a macro."""
    test = node.generic_test or GenericTest(name="")
    chosen = [node.config.get(key) for key in ("materialized", "incremental_strategy", "strategy")]
    names = [f"'{str(name).replace('+', '_')}'" for name in (*chosen, test.name) if name]
    values = [node.config, node.unrendered_config, test.kwargs]
    return " ".join([*names, *_jinja_in(values)])


def _jinja_in(values: Iterable[object]) -> Iterator[str]:
    return (tag.text for text in strings_in(values) if "{" in text for tag in _tags(Source(text)))
