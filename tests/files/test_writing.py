import csv
import json

import pandas as pd
import pytest

from jaxod import InputError, read_table, write_folder
from jaxod.files.writing import replacing, write_table


def test_a_failure_leaves_the_old_file_and_nothing_else(write):
    path = write("fit.json", "old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_success_replaces_the_file_behind_a_link(write, tmp_path):
    path = write("fit.json", "old")
    path.chmod(0o600)
    (tmp_path / "latest.json").symlink_to(path)
    with replacing(tmp_path / "latest.json") as draft:
        draft.write_text(draft.suffix)
    assert (path.read_text(), path.stat().st_mode & 0o777) == (".json", 0o600)


@pytest.mark.parametrize(("name", "message"), [("absent/fit.json", "no folder"), (".", "a folder")])
def test_a_bad_place_is_refused_before_the_work(tmp_path, name, message):
    with pytest.raises(InputError, match=message), replacing(tmp_path / name):
        pytest.fail("the block ran")


def test_formulas_are_disarmed_and_come_back_as_typed(tmp_path):
    names = ["=1+1", "@ann", "+x", "-x", "-1", "'=a", "'b", "two\rlines"]
    write_table(tmp_path / "t.csv", pd.DataFrame({"=agent": names, "opinion": -0.5}))
    with open(tmp_path / "t.csv", newline="") as file:
        cells = [row[0] for row in csv.reader(file)]
    assert cells == ["'=agent", "'=1+1", "'@ann", "'+x", "'-x", "-1", "''=a", "'b", "two\rlines"]
    assert list(read_table(tmp_path / "t.csv")["=agent"]) == names


def test_a_folder_gets_its_tables_and_a_format(tmp_path):
    posts = pd.DataFrame({"text": ["é", None], "score": [0.1 + 0.2, None], "feed": [[], [0]]})
    folder = write_folder(
        tmp_path / "a" / "b", posts=posts, stances=posts[["score"]], meta={"n": 2}
    )
    assert {file.name for file in folder.iterdir()} == {"posts.jsonl", "stances.csv", "meta.json"}
    assert json.loads((folder / "meta.json").read_text()) == {"format": 1, "n": 2}
    assert list(map(json.loads, (folder / "posts.jsonl").read_text("utf-8").splitlines())) == [
        {"text": "é", "score": 0.1 + 0.2, "feed": []},
        {"text": None, "score": None, "feed": [0]},
    ]


def test_no_table_is_replaced_unless_all_are_written(tmp_path, write):
    path, table = write("opinions.csv", "old"), pd.DataFrame({"a": [1]})
    (tmp_path / "runs.csv").mkdir()
    with pytest.raises(InputError, match=r"runs\.csv"):
        write_folder(tmp_path, opinions=table, runs=table)
    assert (path.read_text(), len(list(tmp_path.iterdir()))) == ("old", 2)
