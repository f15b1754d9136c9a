import json
import os
import re
import shlex
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pytest

import nashcheck
from nashcheck import Game, load, verify
from support import command

HOSTILE = "<script>alert(1)</script> $\\bad$ | [x](y) *z*"


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href", "xlink:href")]

    def handle_data(self, data):
        self.text += data


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(2, 2), (3, 3), (3, 5), (1, 2), (2, 2, 2)])
def test_pages_stand_alone_and_keep_labels_as_text(shape):
    payoffs = np.random.default_rng(0).integers(0, 3, (len(shape), *shape))
    actions = [[f"$_{a}^$<b>" for a in range(count)] for count in shape]
    game = Game(payoffs, title=HOSTILE, players=[HOSTILE] * len(shape), actions=actions)
    result = verify(game, "heavy-anchor", steps=2000, seeds=2)
    page = Page(nashcheck.to_html(result))
    assert page.tags.count("figure") >= 2
    assert not {"script", "b"} & set(page.tags)
    assert all(link.startswith(("#", "data:")) for link in page.links)
    assert HOSTILE in page.text
    markdown = nashcheck.to_markdown(result)
    assert "<script>" not in markdown
    assert r"\| \[x\](y) \*z\*" in markdown


@pytest.mark.slow
def test_a_run_that_overflows_at_once_is_reported():
    result = verify("rps", "heavy-anchor-printed", settings={"step": 1e90}, steps=1000, seeds=2)
    assert not re.search(r"\bnan\b", Page(nashcheck.to_html(result)).text, re.IGNORECASE)


@pytest.mark.slow
def test_the_command_in_a_report_reproduces_it():
    result = verify("shapley", "heavy-anchor", settings={"step": "(k+9)^-0.5"}, steps=3000, seeds=[4, 7])
    line = re.search("^nashcheck (.*)", nashcheck.to_markdown(result), re.MULTILINE)[1]
    again = json.loads(command(*shlex.split(line), "--json").stdout)
    assert [run["nash_conv"] for run in again["runs"]] == [run.nash_conv for run in result.runs]


def test_results_display_in_notebooks():
    for result in (load("rps"), nashcheck.solve("chicken"), nashcheck.check("chicken", [[1, 0], [1, 0]])):
        tags = Page(result._repr_html_()).tags
        assert "table" in tags
        assert "body" not in tags


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_page_in_a_browser(tmp_path):
    probe = """<script>
    const top_of = selector => document.querySelector(selector).getBoundingClientRect().top;
    const drawn = [...document.querySelectorAll("svg")].filter(svg => svg.getBoundingClientRect().height > 100);
    const fits = document.documentElement.scrollWidth <= innerWidth;
    const fetched = performance.getEntriesByType("resource").length;
    document.title = [top_of(".finding") < top_of("section"), drawn.length, fits, fetched].join(" ");
    </script>"""
    page = tmp_path / "report.html"
    page.write_text(nashcheck.to_html(verify("rps", "heavy-anchor", seeds=3)) + probe, encoding="utf-8")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    line = ["chromium", *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path / 'profile'}"]
    line += ["--no-sandbox"] * (os.geteuid() == 0) + ["--window-size=800,600", "--dump-dom", page.as_uri()]
    dom = subprocess.run(line, capture_output=True, text=True, timeout=120, check=True).stdout
    assert re.search(r"<title>true [2-9] true 0</title>", dom)
