"""Put styles, scripts and data into one HTML file, which needs no other and may ask for none."""

from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from html import escape
from pathlib import Path
from typing import Any

import msgspec

from plait.api.profiles import Profile, spelled
from plait.site.records import Record

ASSETS = Path(__file__).with_name("assets")
# Scripts share one scope, and the last one starts the page.
_SHARED_SCRIPTS = ("dom", "format", "theme", "profile")
_SHARED_STYLES = ("theme", "elements", "profile")
GRAPH_SCRIPTS = ("arrange", "cards", "gestures", "canvas")
_SITE_SCRIPTS = (
    *("data", "links", "prose", "results", "code", "selector", *GRAPH_SCRIPTS, "column_lineage", "search", "sidebar"),
    *("home_page", "node_page", "macro_page", "var_page", "graph_page", "run_page", "navigation", "site"),
)
_SITE_STYLES = ("frame", "code", "graph", "run")
_encode = msgspec.json.Encoder(enc_hook=str).encode


def profile_page(profiles: Sequence[Profile]) -> Iterator[bytes]:
    title = profiles[0].name if len(profiles) == 1 else f"{len(profiles)} profiles"
    return page(title, [profile_record(each) for each in profiles], (), ("profile_page",), ())


def profile_record(profile: Profile) -> Record:
    record: Record = msgspec.to_builtins(profile)
    for column in record["columns"]:
        for each in column["top_values"]:
            each["value"] = spelled(each["value"])
    return record


def site_page(title: str, index: Any, details: Iterable[tuple[str, Any]]) -> Iterator[bytes]:
    return page(title, index, details, _SITE_SCRIPTS, _SITE_STYLES)


def page(
    title: str, index: Any, details: Iterable[tuple[str, Any]], scripts: Sequence[str], styles: Sequence[str]
) -> Iterator[bytes]:
    """The script stands before the details, so the first page is usable while they still load."""
    style = _joined((*_SHARED_STYLES, *styles), "css")
    script = f'"use strict";\n(() => {{\n{_joined((*_SHARED_SCRIPTS, *scripts), "js")}}})();'
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; "
        "img-src 'self' file: data:; base-uri 'none'; form-action 'none'"
    )
    yield (
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        '<meta name="referrer" content="no-referrer">\n<link rel="icon" href="data:,">\n'
        f"<title>{escape(title)}</title>\n<style>{style}</style>\n</head>\n<body>\n"
        "<noscript>This page needs JavaScript.</noscript>\n"
    ).encode()
    yield _data("index", index)
    yield f"<script>{script}</script>\n".encode()
    for name, value in details:
        yield _data(name, value)
    yield b"</body>\n</html>\n"


def _data(name: str, value: Any) -> bytes:
    # With no `<` in it, nothing in the data can end the element.
    text = _encode(value).replace(b"<", b"\\u003c")
    return b'<script type="application/json" id="data-%b">%b</script>\n' % (name.encode(), text)


def _joined(names: Iterable[str], ending: str) -> str:
    return "\n".join((ASSETS / f"{name}.{ending}").read_text("utf-8") for name in names)


def _hash(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
