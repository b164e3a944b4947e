import re
from html.parser import HTMLParser

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from kernelwright.kernel.results import Candidate, Trial, Verdict
from kernelwright.models.exchange import Exchange, Place, Reply, Request
from kernelwright.tracking import markdown
from kernelwright.tracking.report import report_files

MARKUP = "</pre><marquee>$\\x$ **bold**</marquee>"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.sources, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.sources += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_report_stands_alone_and_shows_markup_as_text(record_of):
    rejected = Trial(Candidate(MARKUP, MARKUP, parent="original", note=MARKUP), Verdict("compile_error", MARKUP))
    exchange = Exchange(Request(Place("k", "naive", 1), ()), Reply(MARKUP, "model"))
    trials = (*record_of().trials, rejected)

    files = report_files(record_of(MARKUP, best=f"// {MARKUP}", trials=trials, exchanges=(exchange,)))

    page = Page(files["report.html"].decode())
    assert "marquee" not in page.tags
    assert page.text.count(MARKUP) == 10
    assert [source[:15] for source in page.sources] == ["data:image/png;"] * 3
    assert {"plots/progress.png", "plots/knobs.png", "plots/family.png"} < files.keys()
    assert b"#define TILE 8\n" in files["best.h"]
    assert f"-int a;\n+// {MARKUP}\n" in files["best.diff"].decode()


@given(
    st.lists(st.sampled_from(["`", "```", "~~~", "|", "\\", "\n", "\r", " ", "<b>", "*a*", "[a](b)", "# "])).map(
        "".join
    )
)
def test_any_text_stays_text_in_markdown(text):
    document = [markdown.table(["a"], [[markdown.code(text)]]), markdown.block(text), markdown.block(text, wrap=True)]

    html = MarkdownIt("commonmark").enable("table").render("\n\n".join(document))

    assert set(re.findall(r"<(\w+)", html)) <= {"table", "thead", "tbody", "tr", "th", "td", "pre", "code"}
    assert (html.count("<td>"), html.count("<pre>")) == (1, 2)
