import html
import re
from base64 import b64decode
from dataclasses import replace

import numpy as np
import pytest

import jaxod
from jaxod.analysis.shared_graph import shared_graph
from jaxod.report import provenance, sections, wording
from jaxod.report.figures import canvas


def sections_of(path):
    """The visible text of each section, by its anchor."""
    parts = re.findall(
        r'<section id="(.*?)".*?>(.*?)</section>', path.read_text("utf-8"), re.DOTALL
    )
    return {anchor: html.unescape(re.sub("<.*?>", "", part)) for anchor, part in parts}


@pytest.fixture
def report(tmp_path, monkeypatch):
    """Write a page whose plots are built but not saved, which is most of the time."""

    def write(comparison, answer=False):
        monkeypatch.setattr(canvas, "_svg", lambda plot: canvas.compose([plot]) and "")
        jaxod.write_report(comparison, tmp_path / "page.html", answer=answer)
        found = sections_of(tmp_path / "page.html")
        assert not re.search(r"\b(nan|None|inf)\b", " ".join(found.values()))
        return found

    return write


def test_the_page_leads_with_the_answer_and_has_every_section(page, comparison):
    found = sections_of(page)
    assert " ".join(found) == (
        "answer checks trajectories networks posts findings terms profiles homophily forecasts "
        "weights noise also-1 data models"
    )
    assert found["answer"].count("These opinions are moved") == 2
    for group in comparison.groups:
        assert all(line in found["findings"] for line in (group.title, *group.findings))
    for words in ("fits better than with shuffled ones (p = 0.05)", "bands cover"):
        assert words in found["findings"]
    assert "rollout method" in found["also-1"]
    assert "No two runs share a graph" in found["weights"]
    assert "machine-written, by maker/Tiny-135M. With 135 million" in page.read_text("utf-8")


def test_the_page_refers_to_no_other_file(page, answer):
    source = page.read_text("utf-8")
    assert all(url.startswith(("data:", "#")) for url in re.findall('(?:src|href)="(.*?)"', source))
    assert not re.search(r"<script|<link|<i>|<u>|@import|url\(", source)
    assert len(source) < 2_000_000
    first = re.search('data:text/csv;base64,(.*?)"', source)[1]
    assert b64decode(first).decode() == jaxod.tables.answer(answer).to_csv()


def test_a_misled_comparison_is_folded_and_its_files_keep_their_warnings(
    report, comparison, answer, tmp_path
):
    group, found = comparison.groups[0], answer[0]
    plain = found.analyses[0]._replace(flaw="running means")
    chosen = plain._replace(fit=replace(plain.fit, method="rollout"), flaw="")
    note = "The solver did not converge."
    fits = replace(group.fits[0], converged=False, notes=(note,)), *group.fits[1:]
    shown = report(
        jaxod.Comparison((replace(group, fits=fits),)),
        jaxod.Explanations((replace(found, analyses=(chosen, plain)),)),
    )
    source = (tmp_path / "page.html").read_text("utf-8")
    assert "by the rollout method" in source.partition("</header>")[0]
    assert "Method: rollout. Fitted to: 8 train runs." in shown["checks"]
    assert "misled here, by running means" in shown["findings"].partition("What they find")[0]
    assert '<section id="profiles" class="folded">' in source
    for kind in ("csv", "tex"):
        link = re.search(rf'held-out-errors\.{kind}" href="[^,]*,(.*?)"', source)[1]
        text = b64decode(link).decode()
        assert all(words in text for words in ("one-step", "8 train runs", "running means", note))


def test_the_title_names_the_data_and_each_file_has_its_own_name(page):
    source = page.read_text("utf-8")
    assert "<title>Tiny-135M: what moves these opinions?</title>" in source
    names = re.findall('download="(.*?)"', source)
    assert len(set(names)) == len(names) == source.count("<img") + 2 * source.count("<table") + 2
    assert {"tiny-135m-held-out-errors.tex", "tiny-135m-held-out-errors_2.tex"} <= set(names)
    pictures = re.findall('src="data:image/svg.xml;base64,(.*?)"', source)
    assert pictures and not any(b"<image" in b64decode(picture) for picture in pictures)


def test_a_caption_names_only_what_is_drawn(comparison):
    group = comparison.groups[0]
    for loose in ((), ("gamma",)):
        fits = (replace(group.fits[-1], unidentified=loose),)
        (block,) = sections.homophily(jaxod.Comparison((replace(group, fits=fits),)))
        drawn = "stroke-dasharray" in block.images[0][1]()
        assert ("dashed line" in block.caption) == drawn == (not loose)


def test_full_weights_that_did_not_converge_are_marked_and_not_drawn(comparison):
    shared = shared_graph(comparison.groups[0])
    (plain, full), other = shared.pairs
    failed = plain, replace(full, converged=False)
    first = jaxod.Comparison(comparison.groups[:1])
    *_, remark, drawn = sections.weights(first, [replace(shared, pairs=(failed, other))])
    assert "fj+bias with full weights did not converge" in str(remark)
    assert "W of fj+homo+bias" in drawn.images[0][0]
    assert list(wording.full_weights(replace(shared, pairs=(failed,)))) == []


def test_one_gappy_run_without_edges_or_a_test(report):
    opinions = np.array([[0.5, np.nan, -1, np.nan], [0.4, 0.2, -0.6, np.nan], [np.nan] * 4])
    found = report(jaxod.compare(jaxod.Dataset.from_arrays(opinions), ["fj"]))
    assert "Nothing was held out" in found["findings"]
    assert "cannot tell some of the weights" in found["findings"]
    assert "†" in found["profiles"]
    assert "There are no edges" in found["weights"]
    assert not {"posts", "forecasts", "homophily"} & found.keys()


def test_full_weights_are_set_beside_adjacency(report, generated):
    data = generated(runs=4, test_runs=2, shared_graph=True)
    found = report(jaxod.compare(data, ["fj+bias"], weights="full"))
    assert "lowers the train error of fj+bias" in found["findings"]
    assert "The fitted W" in found["weights"]


def test_own_and_mixed_models_show_their_parameters(report, generated):
    class Drifter(jaxod.Model):
        rate: float

        def step(self, z, z0, graph):
            return z + self.rate

    data = generated()
    data = data.with_runs(replace(run, kinds=np.arange(8) % 2) for run in data.runs)
    data = replace(data, kinds=("bot", "person"))
    mixed = jaxod.MixedProfile([0.9, 0.5], [0.1, 0.1], [0, 0], [0, 0.4], [0, 0.5])
    (group,) = jaxod.compare(data, ["dg"], advice=False).groups
    own = replace(group.fits[0], model="Drifter", params=Drifter(0.125), kinds=data.kinds)

    found = report(jaxod.Comparison((replace(group, fits=(own,)),)))
    assert "The fit of Drifter has rate 0.125." in found["findings"]
    fits = replace(own, model="mixed", params=mixed), own
    found = report(jaxod.Comparison((replace(group, fits=fits),)))
    assert "kind person keeps 50% of its opinion at each step" in found["findings"]
    assert "80% comes from a shared bias, 20% from neighbours" in found["findings"]
    assert "Parameters of Drifter" in found["profiles"]


def test_many_groups_are_cut_and_the_page_says_so(report, generated, tmp_path, monkeypatch):
    monkeypatch.setattr(canvas, "compose", lambda plots: canvas.Sheet())
    data = generated(runs=30, test_runs=0)
    found = report(jaxod.compare(data, ["fj+bias"], by="run", advice=False))
    source = (tmp_path / "page.html").read_text("utf-8")
    assert f"Of the 30 groups, the first {sections.DRAWN} have figures" in source
    assert source.count(': Train error" src') == sections.DRAWN
    assert found["findings"].count("Nothing was held out") == 1
    assert '<th scope="row">29</th>' in source


def test_a_failure_leaves_the_old_file(comparison, tmp_path, monkeypatch):
    path = tmp_path / "page.html"
    path.write_text("old")
    with pytest.raises(jaxod.InputError, match="not Fit"):
        jaxod.write_report(comparison.fits[0], path)
    monkeypatch.setattr(canvas, "compose", lambda plots: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        jaxod.write_report(comparison, path, answer=False)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("llms", [None, "gpt", 3, [], ["gpt"], [{"name": None}], {"name": "gpt"}])
def test_other_peoples_meta_claims_no_author(llms):
    assert provenance.authorship({"llms": llms}) == ""


def test_advice_names_its_flag_as_it_is_typed(report, generated):
    comparison = jaxod.compare(generated(measurement_noise=0.2), ["bias"])
    advice = comparison.groups[0].advice[0]
    assert "from_step=1" in advice
    findings = report(comparison)["findings"]
    assert advice in findings
    assert "in your units" not in findings


def test_without_an_answer_the_findings_give_the_bias_in_the_users_units(report, comparison):
    marks = re.findall(r"which is (\S+) in your units", report(comparison)["findings"])
    assert [*map(float, marks)] == pytest.approx([7, 7], abs=0.2)  # b = 0.4, on 0 to 10
