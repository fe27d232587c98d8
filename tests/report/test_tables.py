from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import jaxod
from jaxod import tables


def test_profiles_recover_the_truth_and_its_ratio(comparison, labels):
    table = tables.profiles(comparison, "fj+bias")
    assert isinstance(table, pd.DataFrame)
    assert tuple(table["model (label)"]) == labels
    # 0.2 / (0.25 × 0.4) = 2; 0.2 / (1 − 0.5) = 0.4; and 0.4 on a scale from 0 to 10 is 7.
    assert table.social_ratio.tolist() == pytest.approx([2, 2], abs=0.3)
    assert table.share_neigh.tolist() == pytest.approx([0.4, 0.4], abs=0.04)
    assert table.b_in_units.tolist() == pytest.approx([7, 7], abs=0.2)
    for name in ("lambda_self", "b_in_units", "social_ratio", "share_b"):
        assert (table[f"{name}_low"] < table[name]).all()
        assert (table[name] < table[f"{name}_high"]).all()


def test_parameters_leave_out_what_a_model_lacks(comparison):
    row = tables.parameters(comparison).query("model == 'fj'").iloc[0]
    assert row[["lambda_b", "b", "gamma", "social_ratio"]].isna().all()
    assert row.lambda_self + row.lambda_neigh + row.lambda_0 == pytest.approx(1)


def test_unknown_model_names_the_choices(comparison):
    with pytest.raises(jaxod.InputError, match=r"no model 'dg'.*fj, fj\+bias"):
        tables.profiles(comparison, "dg")


def test_baseline_errors_and_differences_match_a_hand_calculation(comparison):
    group = comparison.groups[0]
    means = np.array([run.opinions.mean(axis=1) for run in group.data.test.runs])
    by_run = np.abs(means[:, 1:] - means[:, :1]).sum(axis=1)
    errors = tables.errors(comparison).iloc[:5].set_index("model")
    assert errors.mean_integral["no change"] == pytest.approx(by_run.mean())
    assert errors.mean_integral_sd["no change"] == pytest.approx(by_run.std(ddof=1))

    for gap in tables.model_differences(comparison).iloc[:4].itertuples():
        expected = errors.w1_integral[gap.model] - errors.w1_integral[gap.versus]
        assert gap.w1_integral == pytest.approx(expected)
        assert gap.w1_integral_low <= gap.w1_integral <= gap.w1_integral_high


def test_group_differences_are_first_less_second(comparison, labels):
    (gap,) = tables.group_differences(comparison).itertuples()
    first, second = tables.profiles(comparison).lambda_b
    assert (gap.group, gap.versus) == labels
    assert gap.lambda_b == pytest.approx(first - second)


def test_weights_use_the_runs_that_share_a_graph(comparison, labels):
    table = tables.weights(comparison)
    assert set(table["model (label)"]) == {labels[0]}
    assert (set(table.train_runs), set(table.test_runs)) == ({4}, {2})
    mse = table.query("model == 'fj+bias'").set_index("weights").train_mse
    subset = comparison.groups[0].data.with_runs(comparison.groups[0].data.runs[::2])
    assert mse["adjacency"] == pytest.approx(jaxod.fit(subset, "fj+bias").mse)
    assert mse["full"] < mse["adjacency"]


def test_a_shared_graph_goes_by_names_and_ties_alone(generated):
    def disguised(run, rng):
        order, edges = rng.permutation(len(run.agents)), run.edges
        place = np.argsort(order)
        edges = replace(
            edges,
            source=place[edges.source],
            target=place[edges.target],
            weight=rng.uniform(1, 2, len(edges)),
        )
        return replace(run, agents=run.agents[order], opinions=run.opinions[:, order], edges=edges)

    data, rng = generated(runs=5, test_runs=0, shared_graph=True), np.random.default_rng(0)
    data = data.with_runs(disguised(run, rng) for run in data.runs)
    table = tables.weights(jaxod.compare(data, ["fj+bias"], advice=False))
    assert table[["train_runs", "test_runs"]].to_numpy().tolist() == [[4, 1]] * 2


def test_the_weights_table_follows_the_cluster_and_the_seed(generated):
    data = generated(runs=8, test_runs=0, shared_graph=True)
    data = data.with_runs(
        replace(run, labels={"half": str(at // 4), "graph": "g"})
        for at, run in enumerate(data.runs)
    )

    def table(**options):
        return tables.weights(jaxod.compare(data, ["fj+bias"], advice=False, **options))

    assert table(cluster="half").test_runs.tolist() == [4, 4]
    assert table(cluster="graph").test_runs.tolist() == [0, 0]
    assert table(seed=3).train_mse[0] == jaxod.fit(data, "fj+bias", holdout=0.25, seed=3).mse
    assert table(seed=3).train_mse[0] != table().train_mse[0]


def test_an_error_per_post_is_not_ranked_against_errors_per_step(comparison):
    group = comparison.groups[0]
    by_post = jaxod.Comparison((replace(group, fits=(replace(group.fits[0], method="posts"),)),))
    for table in (tables.errors(by_post), by_post.table()):
        assert table.test_mse.isna().tolist() == [False, True, True]
        assert table.w1_integral.notna().all()


def test_posts_go_from_lowest_to_highest_and_have_text(comparison):
    assert tables.posts(comparison).score.tolist() == [-0.7, 0.9] * 2


def test_csv_disarms_formulas_and_reads_back(tmp_path):
    table = tables.Table({"=name": ["=1+1", "@all", "two\nlines", "銃"], "x": [-1.5, 2, 3, 4]})
    assert table.head(2).to_csv().splitlines() == ["'=name,x", "'=1+1,-1.5", "'@all,2.0"]
    assert table.set_index("=name").to_csv() == table.to_csv()
    table.to_csv(tmp_path / "table.csv")
    assert jaxod.read_table(tmp_path / "table.csv").iloc[:, 0].tolist() == table["=name"].tolist()


def test_latex_escapes_text_and_typesets_numbers():
    table = tables.Table({"a_b": ["[1] 5% & $x_{}$\n\n\\input <~^#--"], "gamma": [-1.5e-7]})
    lines = table.to_latex(column_format="ll").splitlines()
    assert lines[2] == r"a\_b & $\gamma$ \\"
    assert lines[4] == (
        r"{[}1] 5\% \& \$x\_\{\}\$ \textbackslash{}input \textless{}\textasciitilde{}"
        r"\textasciicircum{}\#-{}- & $-1.5\times 10^{-7}$ \\"
    )


def test_export_options_take_the_tables_own_column_names():
    table = tables.Table({"a_b": ["x"], "gamma": [1.0], "=c": [2]})
    assert table.to_latex(columns=["gamma"]) == table[["gamma"]].to_latex()
    assert table.to_csv(columns=["=c"]) == "'=c\r\n2\r\n"


def test_export_to_a_missing_folder_is_refused(tmp_path):
    with pytest.raises(jaxod.InputError, match="no folder"):
        tables.Table({"x": [1]}).to_latex(tmp_path / "none" / "table.tex")
