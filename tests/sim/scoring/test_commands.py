import json

import pytest
from click.testing import CliRunner

from sim.cli import main


def run(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments])


@pytest.fixture
def labelled(tmp_path):
    file = tmp_path / "labelled.csv"
    rows = ["[b]So,0.9,1", "[b]So,0.1,1", "[b]So,0.2,-1", "[b]So,-0.8,-1", "Other,0.3,0"]
    file.write_text("\n".join(["statement,text,label", *rows]))
    return file


def test_score_takes_a_log_as_a_spreadsheet_saved_it(tmp_path):
    log = tmp_path / "log.csv"
    log.write_text("Agent;Time;Text\nRené;01/02/2024;0.5\nRené;02/02/2024;0.1\n", "cp1252")
    options = ["--statement", "So", "--step-length", "1d", "--encoding", "cp1252"]
    refused = run("score", log, *options)
    assert (refused.exit_code, "--dayfirst" in refused.stderr) == (2, True)
    assert "Scored 2 posts" in run("score", log, *options, "--dayfirst").stdout
    written = (tmp_path / "log-scored" / "opinions.csv").read_text("utf-8")
    assert written == "step,agent,opinion\n1,René,0.5\n2,René,0.3\n"


def test_stance_prints_json(labelled):
    first, second = json.loads(run("stance", labelled, "--json").stdout)["statements"]
    assert (first["statement"], first["n"], first["auc"]) == ("[b]So", 4, 0.75)
    assert first["spearman"] == pytest.approx(5**-0.5)
    assert (second["auc"], second["spearman"]) == (None, None)


def test_stance_prints_a_table_with_the_statement_as_typed(labelled):
    (row,) = [line for line in run("stance", labelled).stdout.splitlines() if "So" in line]
    assert row.split() == ["[b]So", "4", "0.750", "0.447", "-0.30", "–", "+0.50"]
