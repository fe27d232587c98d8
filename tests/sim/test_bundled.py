import json
from pathlib import Path

import jaxod
from sim.plan import Plan
from sim.study import Study


def test_the_bundled_dataset_is_what_its_study_file_asks_for(lines):
    folder, shipped = jaxod.example(), Path(__file__).parents[2] / "studies" / "small.toml"
    assert (folder / "study.toml").read_text() == shipped.read_text()
    plan = Plan.draw(Study.read(shipped))
    meta = json.loads((folder / "meta.json").read_text())
    (then,), (now,) = meta["llms"], plan.settings()["llms"]
    assert then.items() <= now.items()
    assert {key: meta[key] for key in plan.settings()} == plan.settings() | {"llms": [then]}

    posts = lines(folder / "posts.jsonl")
    assert [(post["run"], post["agent"], post["time"]) for post in posts] == [
        (run.name, turn.agent, turn.time) for run in plan.runs for turn in run.turns
    ]
    assert sum(post["score"] is not None for post in posts) >= 1000
    assert sum(path.stat().st_size for path in folder.iterdir()) < 2_000_000
