from dataclasses import replace
from io import BytesIO
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.figure import Figure

import jaxod
from jaxod import figures


def texts(figure):
    return [
        text.text for text in ElementTree.fromstring(figure._repr_svg_()).iterfind(".//{*}text")
    ]


def test_labels_stay_text_and_settings_are_left_alone(comparison, labels):
    with mpl.rc_context({"text.parse_math": True}):
        before = dict(mpl.rcParams.copy())
        figure = figures.profiles(comparison)
        assert set(labels) <= set(texts(figure))
        assert isinstance(figure, Figure) and figure.canvas.manager is None
        assert figure._repr_png_().startswith(b"\x89PNG")
        assert dict(mpl.rcParams.copy()) == before


def test_control_characters_and_long_names_leave_a_valid_picture(study):
    run = replace(study.runs[0], name="a\x00b\n" + "x" * 500 + "end")
    (title, *_) = [text for text in texts(figures.network(study.with_runs([run]))) if "…" in text]
    assert title.startswith("run a b x") and title.endswith("xend") and len(title) == 32


def test_errors_put_a_dot_and_whisker_on_each_row(comparison):
    axes = figures.errors(comparison, "max").axes[2]
    names = [label.get_text() for label in axes.get_yticklabels()]
    dots = {names[int(y)]: x for line in axes.lines[:3] for x, y in line.get_xydata()}
    spans = {
        names[int(a[1])]: b[0] - a[0] for bars in axes.collections for a, b in bars.get_segments()
    }
    errors = comparison.groups[0].errors
    assert dots == pytest.approx({name: each.w1_max for name, each in errors.items()})
    assert spans["fj"] == pytest.approx(2 * errors["fj"].by_run["w1_max"].std(ddof=1))


def test_gamma_marks_the_optimum():
    truth = jaxod.Profile(lambda_self=0.5, lambda_neigh=0.5, gamma=3)
    fit = jaxod.fit(jaxod.generate(truth, runs=8, agents=8, steps=4), "dg+homo")
    axes = figures.gamma(fit).axes[0]
    (three,) = (tick for tick in axes.get_xticklabels() if tick.get_text() == "3")
    assert axes.lines[1].get_xdata()[0] == pytest.approx(three.get_position()[0], abs=1e-3)


def test_weights_have_a_row_for_each_listener(comparison):
    (cells,), shown = figures.weights(comparison).axes[0].collections, np.zeros((8, 8))
    for square, weight in zip(cells.get_paths(), cells.get_array(), strict=True):
        column, row = square.vertices[:4].mean(axis=0).round().astype(int)
        shown[row, column] = weight
    edges, allowed = comparison.groups[0].data.runs[0].edges, np.eye(8, dtype=bool)
    allowed[edges.target, edges.source] = True
    assert (allowed != allowed.T).any() and not shown[~allowed].any()
    assert shown.sum(axis=1).tolist() == pytest.approx([1] * 8, abs=0.005)


def test_trajectories_draw_the_named_run_and_its_rollout(study):
    fit = jaxod.Fit("bias", jaxod.Profile(lambda_self=0.5, lambda_b=0.5, b=1.0), sse=0.01, n=100)
    run = study.runs[3]
    observed, rollout, _ = figures.trajectories(fit, study, run.name).axes
    lowest = run.opinions[:, run.opinions[0].argmin()]
    assert observed.collections[0].get_segments()[0][:, 1] == pytest.approx(lowest)
    halving = 1 - (1 - lowest[0]) * 0.5 ** np.arange(5)
    assert rollout.collections[0].get_segments()[0][:, 1] == pytest.approx(halving)
    median = figures.forecast(fit, study, run.name).axes[0].lines[0].get_ydata()
    assert median == pytest.approx(halving, abs=0.01)


def test_a_rollout_starts_where_the_fit_did(generated):
    data = generated(steps=5)
    (group,) = jaxod.compare(data, ["fj+bias"], from_step=1, advice=False).groups
    lowest = data.test.runs[0].opinions[1].min()
    for given in (data, group.data):
        rollout = figures.trajectories(group.fits[0], given).axes[1]
        path = rollout.collections[0].get_segments()[0][:, 1]
        assert (len(path), path[0], rollout.get_xticklabels()[0].get_text()) == (5, lowest, "1")
    median = figures.forecast(group.fits[0], data, samples=20).axes[0].lines[0].get_ydata()
    assert (len(median), median[0]) == (5, lowest)


def test_kinds_go_by_name():
    params = jaxod.MixedProfile([0, 1], [0, 0], [0, 0], [1, 0], [1, 0])  # bots go to 1
    fit = jaxod.Fit("mixed", params, 0.0, 1, kinds=("bot", "person"))
    people = jaxod.Dataset.from_arrays([[-0.5, 0.2], [0, 0]], kinds=["person"] * 2)
    path = figures.trajectories(fit, people).axes[1].collections[0].get_segments()[0]
    median = figures.forecast(fit, people, samples=20).axes[0].lines[0].get_ydata()
    assert path[:, 1].tolist() == median.tolist() == [-0.5, -0.5]


def test_opinions_are_marked_in_the_datas_units(study):
    def marks(data, **options):
        return [
            mark.get_text() for mark in figures.network(data, **options).axes[2].get_xticklabels()
        ]

    assert marks(study) == ["0", "5", "10"]
    assert marks(study, units=False) == ["−1", "0", "1"]
    assert marks(replace(study, scale=(1, 10**6), log=True)) == ["1", "1,000", "1,000,000"]


@pytest.mark.parametrize(("name", "width"), [("weights", 3.3), ("profiles", 4.75)])
def test_a_pdf_has_its_width_and_truetype_and_no_bitmap(comparison, name, width):
    figure, file = (
        getattr(figures, name)(jaxod.Comparison(comparison.groups[:1]), width=width),
        BytesIO(),
    )
    figure.savefig(file, format="pdf")
    pdf = file.getvalue()
    assert f"/MediaBox [ 0 0 {72 * width:g} ".encode() in pdf
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf and b"/Subtype /Image" not in pdf
    assert figure.get_tightbbox().x0 >= 0 and figure.get_tightbbox().x1 <= width


def test_a_large_network_is_sampled_and_says_so():
    data = jaxod.Dataset.from_arrays(np.zeros((2, 400)), np.roll(np.eye(400), 1, axis=1))
    axes = figures.network(data).axes[0]
    assert axes.get_title() == "Step 0, 150 agents of 400"
    assert len(axes.collections[0].get_offsets()) == 150
    assert len(axes.lines[0].get_xdata()) / 3 > 140  # a random sample would keep 56 of the ties


def test_what_cannot_be_drawn_is_explained(comparison, study):
    fit = comparison.fits[0]
    with pytest.raises(jaxod.InputError, match="model with homophily"):
        figures.gamma(fit)
    with pytest.raises(jaxod.InputError, match="no W to draw"):
        figures.weights(fit)
    with pytest.raises(jaxod.InputError, match="no run 'x'"):
        figures.network(study, "x")
    with pytest.raises(jaxod.InputError, match="integral, max"):
        figures.errors(comparison, "sum")
    for width in (345, "6in"):
        with pytest.raises(jaxod.InputError, match="give inches"):
            figures.errors(comparison, width=width)
