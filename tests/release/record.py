"""Writes `stored/`: what release 0.1.0 saved and offered, which every later one must honour.

It was run once, with commit 685b138 on the path: `python record.py`. Never run it with later code.
The tests borrow its descriptions, to take the same measure of today's.
"""

import dataclasses
import hashlib
import importlib
import inspect
import json
import tempfile
from pathlib import Path

import numpy as np
from click.testing import CliRunner

import jaxod
import jaxod.cli
import sim.cli
from sim.backends.calls import Reply
from sim.plan import Plan
from sim.simulation import simulate
from sim.study import Study

STORED = Path(__file__).parent / "stored"

FITS = {
    "one-step": "--model fj+homo+bias --holdout-steps 1",
    "rollout": "--model fj+bias --method rollout",
    "latent": "--model fj+bias --method latent",
    "posts": "--model fj+bias --method posts",
    "full": "--model fj+homo --weights full",
    "mixed": "--model mixed",
    "bounded-confidence": "--model bounded-confidence",
    "intervals": "--model dg --model fj --by topic --bootstrap 10 --placebo 5 --samples 5",
}
PRINTED = {"inspect": "inspect", "fit": f"fit {FITS['intervals']} --check"}
OTHER_NAMES = [  # the manual's parts of sim, and what public functions hand back
    "sim.backends.calls:Reply",
    "sim.plan:Plan.draw",
    "sim.simulation:simulate",
    "sim.study:Study.read",
    *(f"jaxod:figures.{name}" for name in jaxod.figures.__all__),
    *(f"jaxod:tables.{name}" for name in jaxod.tables.__all__),
]


class Echo:
    """A model whose answer is a digest of the prompt and the seed."""

    batch, slots = 1, 1

    def __init__(self):
        self.calls = 0

    def generate(self, calls):
        self.calls += len(calls)
        prompts = (json.dumps([call.messages, call.seed]).encode() for call in calls)
        return [Reply(f"Post {hashlib.sha256(prompt).hexdigest()[:12]}.") for prompt in prompts]


def find(name):
    module, _, path = name.partition(":")
    found = importlib.import_module(module)
    for part in path.split("."):
        found = getattr(found, part)
    return found


def signature(function):
    """Each parameter's name and kind, and whether it may be left out."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return None
    return [
        f"{each.name} {each.kind.name.lower()}" + " optional" * (each.default is not each.empty)
        for each in parameters
    ]


def members(value):
    """The public attributes that jaxod's own classes give a class or an instance."""
    kind = value if isinstance(value, type) else type(value)
    own = [base for base in kind.__mro__ if base.__module__.split(".")[0] in ("jaxod", "sim")]
    names = {name for base in own for name in vars(base)}
    if dataclasses.is_dataclass(kind):
        names |= {field.name for field in dataclasses.fields(kind)}
    special = ("__getitem__", "__iter__", "__len__")
    return sorted(name for name in names if not name.startswith("_") or name in special)


def returned():
    """Objects that have no public name, but which public ones hand out."""
    data = jaxod.load(STORED / "dataset")
    (fit,) = jaxod.load_fits(STORED / "fits" / "one-step.json")
    (full,) = jaxod.load_fits(STORED / "fits" / "full.json")
    return {
        "Dataset.runs[0]": data.runs[0],
        "Dataset.runs[0].edges": data.runs[0].edges,
        "Fit.test": fit.test,
        "Fit.gamma_curve": fit.gamma_curve,
        "Fit.restarts": full.restarts,
        "predict()": jaxod.predict(fit, data, 3),
        "compare().groups[0]": jaxod.compare(data, ["dg"], advice=False).groups[0],
    }


def commands():
    """The arguments and flags of each command."""
    return {
        f"{program} {name}": [flag for p in command.params for flag in p.opts + p.secondary_opts]
        for program, main in (("jaxod", jaxod.cli.main), ("jaxod-sim", sim.cli.main))
        for name, command in main.commands.items()
    }


def run(words):
    command, *flags = words.split()
    arguments = [command, str(STORED / "dataset"), *flags]
    result = CliRunner().invoke(jaxod.cli.main, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def keys(value, path=""):
    """The path to every key of a JSON document."""
    if isinstance(value, list):
        return {key for item in value for key in keys(item, f"{path}[]")}
    if isinstance(value, dict):
        return {path, *(key for name in value for key in keys(value[name], f"{path}.{name}"))}
    return {path}


def contents(data):
    """All that a dataset holds, as JSON."""
    runs = [
        {
            **{name: getattr(run, name) for name in ("name", "split", "labels")},
            **{
                name: np.asarray(getattr(run, name)).tolist()
                for name in ("agents", "steps", "kinds")
            },
            "opinions": np.where(np.isnan(run.opinions), None, run.opinions).tolist(),
            "edges": [getattr(run.edges, end).tolist() for end in ("source", "target", "weight")],
            "posts": json.loads(run.posts.to_json(orient="records", double_precision=12)),
        }
        for run in data.runs
    ]
    whole = {"scale": data.scale, "log": data.log, "kinds": data.kinds, "meta": data.meta}
    return json.loads(json.dumps(whole | {"runs": runs}, default=dict))


def forecast(fit, data):
    table = jaxod.predict(fit, data, 3).table
    return table["opinion"].round(10).tolist()


def plan():
    return Plan.draw(Study.read(STORED / "study.toml"))


def converse(folder):
    """Finish the study in a folder. Gives its schedule and posts, and how many calls that took."""
    model = Echo()
    simulate(plan(), folder, connect=lambda llm: model)
    tables = {
        name: jaxod.read_table(folder / f"{name}.csv").to_dict("list")
        for name in ("edges", "stances", "runs")
    }
    posts = [json.loads(line) for line in (folder / "posts.jsonl").read_bytes().splitlines()]
    return tables | {"posts": posts}, model.calls


def write(name, document):
    rows = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in document.items())
    (STORED / name).write_text("{\n" + ",\n".join(rows) + "\n}\n")


def write_dataset():
    truth = jaxod.Profile(lambda_self=0.5, lambda_neigh=0.3, lambda_0=0.1, lambda_b=0.1, b=0.4)
    made = jaxod.generate_posts(truth, runs=4, test_runs=2, agents=5, steps=4, degree=2, feed=2)
    tables = made.to_frames()
    opinions, posts, runs = tables["opinions"], tables["posts"], tables["runs"]
    opinions["opinion"] = (3 + 2 * opinions["opinion"]).round(2).mask(opinions.index == 12)
    posts["score"], posts["time"] = (3 + 2 * posts["score"]).round(2), posts["time"].round(3)
    posts["text"] = [f"=Post {number}, “quoted”" for number in posts["post"]]
    edges = tables["edges"].query("run == '0'").drop(columns="run")
    edges["weight"] = 1.0 + np.arange(len(edges)) % 3
    agents = opinions[["agent"]].drop_duplicates().assign(kind=list("aabba"))
    runs["topic"] = ["tax", "parks"] * 3
    data = jaxod.Dataset.from_frames(
        opinions, edges, runs, agents=agents, posts=posts, scale=(1, 5)
    )
    dataclasses.replace(data, meta=made.meta).save(STORED / "dataset")


def write_names():
    names = [f"jaxod:{name}" for name in jaxod.__all__] + OTHER_NAMES
    classes = {name: members(find(name)) for name in names if isinstance(find(name), type)}
    names += [
        f"{name}.{member}"
        for name in classes
        for member in classes[name]
        if inspect.isroutine(getattr(find(name), member, None))
    ]
    write("signatures.json", {name: signature(find(name)) for name in names})
    write("members.json", classes | {name: members(each) for name, each in returned().items()})
    write("commands.json", commands())
    printed = {name: json.loads(run(f"{words} --json")) for name, words in PRINTED.items()}
    write("keys.json", {name: sorted(keys(each)) for name, each in printed.items()})


def main():
    (STORED / "fits").mkdir(exist_ok=True)
    write_dataset()
    data = jaxod.load(STORED / "dataset")
    write("contents.json", contents(data))
    forecasts = {}
    for name, flags in FITS.items():
        path = STORED / "fits" / f"{name}.json"
        run(f"fit {flags} --out {path}")
        if name != "posts":
            forecasts[name] = forecast(jaxod.load_fits(path)[-1], data)
    write("forecasts.json", forecasts)
    write_names()
    with tempfile.TemporaryDirectory() as folder:
        write("conversation.json", converse(Path(folder))[0])
        lines = (Path(folder) / "journal.jsonl").read_bytes().splitlines(keepends=True)
    half = len(lines) // 2
    (STORED / "journal.jsonl").write_bytes(b"".join(lines[:half]) + lines[half][:30])


if __name__ == "__main__":
    main()
