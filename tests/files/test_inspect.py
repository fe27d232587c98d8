import json

import pytest
from click.testing import CliRunner

from jaxod.cli import main


@pytest.fixture
def inspect(write):
    opinions = write("o.csv", "ID;w1;w2|[red]a;1;2|b;99;4|c;3;3")
    edges = write("e.csv", "source,target|b,[red]a|c,[red]a|c,c")
    flags = ["--agent=id", "--opinion=w1,w2", "--missing=99", "--reverse-edges"]
    arguments = ["inspect", str(opinions), "--edges", str(edges), *flags, "--scale", "1"]
    return lambda *more, top="5": CliRunner().invoke(
        main, [*arguments, top, *more], env={"COLUMNS": "200"}
    )


def test_the_figures(inspect):
    found = json.loads(inspect("--json").stdout)
    assert (found["runs"], found["transitions"], found["range"]) == (1, 2, [1, 4])
    assert found["missing"] == pytest.approx(1 / 6)
    assert found["degrees"] == {"min": 0, "mean": pytest.approx(2 / 3), "max": 1}
    assert found["isolated"] == 1


def test_the_example_shows_the_direction_and_names_stay_text(inspect):
    assert "'[red]a' influences 'b', and not the reverse" in inspect().stdout
    assert "influence each other" in inspect("--undirected").stdout


def test_bad_input_is_one_message(inspect):
    result = inspect(top="3")
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert "row 3: w2 '4' is outside the scale 1 to 3" in result.stderr


def test_ambiguous_dates_wait_for_a_flag(write):
    path = str(write("o.csv", "step,agent,opinion|03/02/2024,a,0|04/02/2024,a,1"))
    assert "--dayfirst or --monthfirst" in CliRunner().invoke(main, ["inspect", path]).stderr
    for flag, first in [("--dayfirst", "2024-02-03"), ("--monthfirst", "2024-03-02")]:
        found = json.loads(CliRunner().invoke(main, ["inspect", path, flag, "--json"]).stdout)
        assert found["step_labels"][0].startswith(first)
