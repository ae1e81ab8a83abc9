"""The words of the HTML and JSX inside Markdown.

An HTML parser takes the `<String>` of `List<String>` for a tag and drops it, and the standard library's needs quadratic
time for tags that never end. So the tags are found here, and the parser reads one at a time.
"""

import html
import re
from collections.abc import Iterator, Set
from html.parser import HTMLParser

# These format part of a line, or of a word. Any other tag parts the words on its two sides.
_INLINE = frozenset(
    "a abbr b bdi bdo big cite code del dfn em font i ins kbd mark nobr q s samp small span strike strong sub sup tt u "
    "var wbr".split()
)
# Authors leave these open, and do not use their names as placeholders.
_ALWAYS_TAGS = frozenset("br hr p div center ul ol li dl dt dd table thead tbody tr td th img wbr b i u em".split())
_ELEMENTS = (_INLINE | _ALWAYS_TAGS).union(
    "address article aside audio blockquote body button caption col colgroup details dialog fieldset figcaption figure "
    "footer form h1 h2 h3 h4 h5 h6 head header html iframe label legend main nav noscript object option picture pre rp "
    "rt ruby section select summary textarea tfoot time title video svg defs g text tspan math mi mn mo mrow".split()
)
_STRUCK = ("del", "s", "strike")
_SHOWN_ATTRIBUTES = ("alt", "title", "label", "caption", "description", "summary", "header", "heading", "text")
# What opens a part that no reader sees, and what ends it.
_HIDDEN = {
    "<!--": re.compile("-->"),
    "<script": re.compile(r"</script\s*>", re.I),
    "<style": re.compile(r"</style\s*>", re.I),
}
_MARKUP = re.compile(
    r"""
      (?P<hidden> <!-- | <script(?=[\s>]) | <style(?=[\s>]) )
    | (?P<code> ```.*?``` | `[^`\n]+` )           # `<div>`
    | <!doctype [^<>]* > | <\?xml [^<>]* >
    | < (?P<end> /? ) (?P<name> [a-z][\w.-]*+ )   # <img src="a.png" alt="a > b"/>
      (?P<attributes> \s (?: =\s*"[^"]*+" | =\s*'[^']*+' | => | = | [^<>=]++ ){0,100}+ | /? ) >
    """,
    re.VERBOSE | re.I | re.S,
)
_END_TAG = re.compile(r"</([A-Za-z][\w.-]*+)\s*>")


def closed_tags(source: str) -> set[str]:
    """The names that have an end tag."""
    return set(_END_TAG.findall(source))


def open_hidden_part(source: str) -> re.Pattern[str] | None:
    """The end of a comment, script or style that opens in the source and does not end there."""
    return next((_HIDDEN[found["hidden"].lower()] for _, found in _parts(source) if found and found["hidden"]), None)


def html_text(source: str, closed: Set[str]) -> str:
    """What a reader sees, on one line. `closed` has the tags that end anywhere in the document."""
    pieces: list[str] = []
    last_tag = ""
    for text, found in _parts(source):
        if text:
            pieces.append(_after(last_tag, html.unescape(text), pieces[-1] if pieces else " "))
            last_tag = ""
        if not found:
            continue
        if found["hidden"] or found["code"] or (found["name"] and not _is_tag(found, closed)):
            pieces.append(html.unescape(found[0]))
        elif found["name"]:
            name = found["name"].lower()
            # Two links or two keys side by side are two words.
            is_apart = name not in _INLINE or (name in ("a", "kbd") and last_tag == f"/{name}")
            shown = _shown_attributes(found[0]) if "=" in found["attributes"] else ""
            if mark := f" {shown} " if shown else "~~" if name in _STRUCK else " " if is_apart else "":
                pieces.append(mark)
            if last_tag not in ("sup", "sub") or found["end"]:
                last_tag = found["end"] + name
    return " ".join("".join(pieces).split())


def tags(source: str, closed: Set[str]) -> Iterator[re.Match[str]]:
    """The start and end tags, each with its `name`, `attributes` and `end`."""
    return (found for _, found in _parts(source) if found and found["name"] and _is_tag(found, closed))


def _parts(source: str) -> Iterator[tuple[str, re.Match[str] | None]]:
    """Each run of text and the markup after it. Comments, scripts and styles are left out, unless they never end."""
    at, endless = 0, set()
    while found := _MARKUP.search(source, at):
        text, at = source[at : found.start()], found.end()
        if (opener := (found["hidden"] or "").lower()) and opener not in endless:
            if end := _HIDDEN[opener].search(source, at - 2):
                at = end.end()
                yield text if opener == "<!--" else f"{text} ", None
                continue
            endless.add(opener)
        yield text, found
    yield source[at:], None


def _is_tag(found: re.Match[str], closed: Set[str]) -> bool:
    """`<br>` and a `<Tabs>` that ends are tags. `List<String>`, `<address>` and `a<b and c>d` are text."""
    name, attributes = found["name"], found["attributes"].strip()
    if "=" in attributes:
        # Not the default of a type, as in Box<T = int>.
        return attributes[0] != "=" and not attributes.startswith("extends ")
    if attributes.endswith("/"):
        return True
    if attributes and len(name) == 1:
        return False
    if name in _ALWAYS_TAGS or (len(name) > 1 and name.isupper() and name.lower() in _ALWAYS_TAGS):
        return True
    is_component = not name.islower() or "-" in name
    return name in closed and (name in _ELEMENTS or is_component)


def _after(tag: str, text: str, before: str) -> str:
    """Raised and lowered text is marked where it would change the word before it: 2^8 and x_max, but 1st and H2O."""
    if before[-1:].isspace() or not text[:1].strip():
        return text
    if tag == "sup" and text not in ("st", "nd", "rd", "th", "®", "™"):
        return f"^{text}"
    return f"_{text}" if tag == "sub" and not text.isdigit() else text


class _Attributes(HTMLParser):
    values: tuple[str, ...] = ()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        # A value in braces is JSX code.
        self.values = tuple(value for key, value in attrs if key in _SHOWN_ATTRIBUTES and value and value[0] != "{")


def _shown_attributes(tag: str) -> str:
    parser = _Attributes()
    parser.feed(tag)
    return " ".join(dict.fromkeys(parser.values))
