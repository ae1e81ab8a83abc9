import itertools
import re
import time

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from support import read_text

from kg.extraction.markdown import read_markdown

TABLE = "| Tool | Use |\n|---|---|\n"


def text_of(markdown):
    return "\n".join(chunk.text for chunk in read_text(markdown).chunks if chunk.text)


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("Oil it.[^a]\n\n[^a]: Linseed.", "Oil it.[^a]\n[^a]: Linseed."),
        ('[^1]: https://example.org/oil "Mill rules"', '[^1]: https://example.org/oil "Mill rules"'),
        ("[^1]: One.\n\n    Two.", "[^1]: One.\nTwo."),
        ("[Una]: Agreed.", "[Una]: Agreed."),
        ("See [it][a].\n\n[a]: mill\n[b]: https://example.org\n[//]: # (draft)", "See it."),
        ('[The mill](a.md "Opening hours")', "The mill (Opening hours)"),
        (f"{TABLE}| rake | leaves | and hay |", "Tool | Use\nrake | leaves | and hay"),
        (f"{TABLE}| `x|y` | either |", "Tool | Use\nx|y | either"),
        (f"{TABLE}| ` | ` |", "Tool | Use\n` | `"),
        ("> | A |\n> |---|\n> | b | c |", "A\nb | c"),
        ("<table><tr><td>Tea</td><td>B&amp;B &gt; 2 &agrave;</td></tr></table>", "Tea B&B > 2 à"),
        ("<Tabs>\nA Set<Crate>, a Pair<A, B> and `<div>`\n</Tabs>", "A Set<Crate>, a Pair<A, B> and `<div>`"),
        ('<Tab label="On Linux" value={1}>\n\nRun it.\n\n</Tab>', "On Linux\nRun it."),
        ("Send to <address> if a<b and c>d.", "Send to <address> if a<b and c>d."),
        ("Up<br>down, CO<sub>2</sub>, v<sub>max</sub>, 2<sup>8</sup>", "Up down, CO2, v_max, 2^8"),
        ("<b>W</b>heel, 1<sup>st</sup>, <del>ten</del>, `<b>` &lt;i&gt;", "Wheel, 1st, ~~ten~~, <b> <i>"),
        ('![Oak &amp; ash](a.png)![Elm](b.png)here <img src=c.png alt="Fir > yew">', "Oak & ash Elm here Fir > yew"),
        ("A <!-- draft --> b <script>if (a<b) go()</script> c", "A b c"),
        ("<div>\nShown\n<style>\na {}\n\nb {}\n</style>\n<!-- x\n\ny -->\n</div>\n\n*After*", "Shown\nAfter"),
        ("The <script> tag runs code.", "The <script> tag runs code."),
        ('```sh title="Install it"\nmake\n```', "Install it\nmake"),
        ("- > [!WARNING]\n  > Hot.", "• Warning: Hot."),
    ],
)
def test_what_a_reader_sees_is_kept(markdown, expected):
    assert text_of(markdown) == expected


def test_a_footnote_is_a_chunk_of_its_own():
    chunks = read_text("# Mill\n\nOil it.[^1]\n\n[^1]: Linseed.\n\nThen wait.").chunks
    assert [chunk.text for chunk in chunks if chunk.role == "footnote"] == ["[^1]: Linseed."]


# Each @ becomes a word of its own.
INLINE = [
    "@", "**@**", "*@*", "`@`", "`@|@`", "[@](a.md)", '[@](a.md "@")', "![@](a.png)@", "@<br>@", "<b>@</b>", "@<@>",
    "@<sup>@</sup>", "@&amp;@", '<img alt="@">', "~~@~~", "@<!-- unseen --> @", "$@$", "<kbd>@</kbd><kbd>@</kbd>",
]  # fmt: skip
BLOCKS = [
    "%", "## %", "- %\n  - %", "1. %", "> %", "> [!NOTE]\n> %", "[^@]: %", "[@]: @", "```\n@\n```", "$$\n@\n$$",
    "| % | % |\n|---|---|\n| % | % | % |", "| @ |\n|---|\n| % |\n| % | % |", "<div>@<p>@</p>@<@></div>",
    "<Tabs>\n@ <@, @>\n</Tabs>", "<details><summary>@</summary>\n\n%\n\n</details>", "<script>unseen</script> @",
]  # fmt: skip


@seed(1)
@settings(max_examples=150, deadline=None, database=None)
@given(st.lists(st.sampled_from(BLOCKS), min_size=1, max_size=6), st.data())
def test_every_word_reaches_a_chunk(blocks, data):
    line = st.lists(st.sampled_from(INLINE), min_size=1, max_size=3).map(" ".join)
    numbers = itertools.count()
    template = re.sub("%", lambda _: data.draw(line), "\n\n".join(blocks))
    markdown = re.sub("@", lambda _: f"word{next(numbers)}", template)
    kept = set(re.findall(r"\w+", text_of(markdown)))
    assert set(re.findall(r"word\d+", markdown)) <= kept and "unseen" not in kept


@pytest.mark.parametrize(
    ("opening", "repeated"), [("", "word "), ("<div>", "<!-- "), ("<div>", "<a b='"), ("a $$", "="), ("<p>", "<style>")]
)
def test_a_line_of_a_megabyte_is_read_in_seconds(opening, repeated):
    start = time.process_time()
    read_markdown(opening + repeated * (1_000_000 // len(repeated)))
    assert time.process_time() - start < 20
