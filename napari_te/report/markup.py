"""Text as HTML. Whatever comes in is escaped, since users' names may be in any of it."""

import base64
from collections.abc import Iterable
from html import escape

import pandas as pd

STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 56em; margin: 2em auto; padding: 0 1em }
img { width: 100% }
figure { margin: 1.5em 0; break-inside: avoid }
figcaption, ol, small { font-size: 0.9em }
table { font-size: 0.8em; border-collapse: collapse; margin: 1em 0 }
td, th { padding: 0.25em 0.6em; border-bottom: 1px solid #ddd; text-align: left }
th { vertical-align: bottom }
summary { cursor: pointer }
h2, h3 { break-after: avoid }
@media screen { table { display: block; overflow-x: auto } td { white-space: nowrap } }
"""


def document(title: str, body: str) -> str:
    """A whole page around a `body` that is HTML already."""
    return f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{escape(title)}</title><style>{STYLE}</style>
<h1>{escape(title)}</h1>
{body}</html>
"""


def paragraphs(text: str) -> str:
    """One for each line."""
    return "".join(f"<p>{escape(line)}</p>" for line in text.splitlines())


def footnote(text: str) -> str:
    """In small print."""
    return f"<p><small>{escape(text)}</small></p>"


def items(tag: str, texts: Iterable[str]) -> str:
    """As "ul" or "ol"; nothing if there are none."""
    html = "".join(f"<li>{escape(text)}</li>" for text in texts)
    return html and f"<{tag}>{html}</{tag}>"


def outline(summary: str) -> str:
    """Lines that begin with "- " are items, and the others their headings."""
    html = "".join(
        f"<ul><li>{line[2:]}</li></ul>" if line.startswith("- ") else f"<p><b>{line}</b></p>"
        for line in map(escape, summary.splitlines())
    )
    return html.replace("</ul><ul>", "")


def table(content: pd.DataFrame) -> str:
    """Not by pandas, which is slow and cuts long text."""
    rows = [("th", content.columns), *(("td", row) for row in content.to_numpy(object))]
    lines = ("".join(f"<{tag}>{escape(str(own))}</{tag}>" for own in row) for tag, row in rows)
    return "<table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"


def folded(title: str, html: str) -> str:
    """HTML that shows when its title is clicked."""
    return f"<details><summary>{escape(title)}</summary>{html}</details>"


def figure(number: int, name: str, png: bytes, caption: str) -> str:
    """With the picture inside the page."""
    source = "data:image/png;base64," + base64.b64encode(png).decode()
    return (
        f'<figure><img alt="{escape(name)}" src="{source}"><figcaption>'
        f"<b>Figure {number}.</b> {escape(caption)}</figcaption></figure>"
    )
