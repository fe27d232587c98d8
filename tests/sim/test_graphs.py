import networkx as nx
import numpy as np
import pytest

import jaxod
from sim.graphs import own_graph, random_graph
from sim.settings import FAMILIES


def sample(family, agents=30, count=40):
    return [random_graph(family, agents, np.random.default_rng(seed)) for seed in range(count)]


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("agents", [2, 3, 5, 8, 30])
def test_everybody_reads_somebody_else(family, agents):
    for graph in sample(family, agents, 15):
        assert list(graph) == [str(agent) for agent in range(agents)]
        assert min(degree for _, degree in graph.in_degree) >= 1
        assert nx.number_of_selfloops(graph) == 0


@pytest.mark.parametrize("family", FAMILIES)
def test_graphs_are_directed_with_a_mean_in_degree_near_six(family):
    graphs = sample(family)
    assert np.mean([graph.size() / 30 for graph in graphs]) == pytest.approx(6, abs=0.3)
    assert all(nx.reciprocity(graph) < 0.8 for graph in graphs)


def test_chung_lu_has_hubs():
    def spread(family):
        return np.mean([np.var([degree for _, degree in g.in_degree]) for g in sample(family)])

    assert spread("erdos-renyi") == pytest.approx(6 * (1 - 6 / 29), rel=0.2)  # binomial
    assert spread("chung-lu") > 15


def test_ties_are_ten_times_likelier_within_a_block():
    within = [int(u) // 6 == int(v) // 6 for graph in sample("sbm") for u, v in graph.edges]
    assert np.mean(within) == pytest.approx(5 * 10 / (5 * 10 + 24), abs=0.02)


def test_own_graph_keeps_names_and_direction_and_warns_of_empty_feeds(tmp_path):
    path = tmp_path / "edges.csv"
    path.write_text("source,target,weight\n007,Zoë,2\nZoë,Zoë,1\nZoë,NA,1\nNA,007,0\n", "utf-8")
    with pytest.warns(jaxod.DataWarning, match="1 of 3 agents, such as '007'"):
        graph = own_graph(path)
    assert sorted(graph.edges(data="weight")) == [("007", "Zoë", 2), ("Zoë", "NA", 1)]
