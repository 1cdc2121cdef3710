"""A self-contained HTML document."""

import json
from collections.abc import Mapping, Sequence
from html import escape
from importlib.resources import files
from string import Template

from genomekit.render.theme import Theme

_COLOUR_NAMES = (
    *("background", "panel", "foreground", "muted", "faint"),
    *("positive", "negative", "accent", "gate"),
)


def build_document(
    package: str,
    *,
    title: str,
    theme: Theme,
    markup: Mapping[str, str],
    page_data: Mapping[str, object],
    generated_script: str,
    script_names: Sequence[str],
) -> str:
    """Return a page whose content security policy allows no request.

    Args:
        package: The package that has `body.html`, `style.css` and the scripts.
        title: Plain text.
        theme: Becomes CSS variables, and `pageData.theme`.
        markup: The HTML for each placeholder of `body.html`.
        page_data: Becomes `pageData`. It is embedded as JSON, so it may hold a user's text.
        generated_script: Runs before `script_names`. It must not hold a user's text.
        script_names: The files that are concatenated, in this order, into one script.
    """
    colours = {name: getattr(theme, name) for name in _COLOUR_NAMES}
    page_json = json.dumps({**page_data, "theme": colours}, separators=(",", ":"), allow_nan=False)
    scripts = [
        *(_read_asset(__package__, name) for name in ("common.js", "network_call.js")),
        generated_script,
        *(_read_asset(package, name) for name in script_names),
    ]
    return Template(_read_asset(__package__, "document.html")).substitute(
        title=escape(title),
        colours=" ".join(f"--{name}: {colour};" for name, colour in colours.items()),
        style=_read_asset(__package__, "common.css") + _read_asset(package, "style.css"),
        body=Template(_read_asset(package, "body.html")).substitute(markup),
        page_json=page_json.replace("<", "\\u003c"),  # No text can then close the element.
        script="\n".join(scripts),
    )


def _read_asset(package: str, name: str) -> str:
    return files(package).joinpath(name).read_text("utf-8")
