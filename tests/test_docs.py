import re
from pathlib import Path

import pytest
from click.testing import CliRunner

import jaxod
import jaxod.cli
import sim.cli

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
MANUAL = "\n".join(page.read_text("utf-8") for page in PAGES)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), anchor


def test_every_public_name_is_documented():
    names = [*jaxod.__all__, *jaxod.figures.__all__, *jaxod.tables.__all__]
    assert [name for name in names if not re.search(rf"[`.]{name}\b", MANUAL)] == []


def test_every_flag_is_documented():
    commands = [*jaxod.cli.main.commands.values(), *sim.cli.main.commands.values()]
    flags = {flag for command in commands for option in command.params for flag in option.opts}
    assert {flag for flag in flags if flag.startswith("--")} <= set(re.findall(r"--[\w-]+", MANUAL))


@pytest.mark.parametrize(
    ("page", "shown"),
    [
        ("README.md", "lambda_neigh"),
        ("docs/explain.md", "Neighbours: yes"),
        ("docs/fitting.md", "the bias term helps the forecast most"),
        ("docs/full-weights.md", "full weights"),
        ("docs/jax.md", "lambda_neigh is 0.3"),
        ("docs/report.md", "SmolLM2"),
    ],
)
def test_the_python_on_a_page_runs(page, shown, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    exec("\n".join(blocks), {})
    assert shown in capsys.readouterr().out


def test_the_readme_quotes_the_demo_truly():
    quoted = re.search(r"```text\n(.*?)```", PAGES[0].read_text("utf-8"), re.DOTALL)[1]
    printed = CliRunner().invoke(jaxod.cli.main, ["demo"]).stdout
    assert set(quoted.splitlines()) <= set(map(str.rstrip, printed.splitlines()))
    assert len(printed.splitlines()) <= 40
