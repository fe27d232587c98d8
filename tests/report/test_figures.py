from dataclasses import replace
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
    shown = figures.weights(comparison).axes[0].images[0].get_array()
    edges, allowed = comparison.groups[0].data.runs[0].edges, np.eye(8, dtype=bool)
    allowed[edges.target, edges.source] = True
    assert (allowed != allowed.T).any() and not shown[~allowed].any()
    assert shown.sum(axis=1).tolist() == pytest.approx([1] * 8)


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
