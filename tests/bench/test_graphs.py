"""The graph benchmark compares like with like."""

import pytest

from bench import contest, graphs


def test_the_graph_has_distinct_edges_and_no_loops():
    edge_index = graphs.draw_graph(300, 2000)
    assert edge_index.unique(dim=1).shape == edge_index.shape == (2, 2000)
    assert (edge_index[0] != edge_index[1]).all()


def test_the_sparse_matrix_gives_the_same_sums_and_gradient():
    contest.require_agreement(graphs.aggregate_ways(300, 2000, backward=True))


@pytest.mark.parametrize("model", ["GCN", "SAGE", "GAT"])
def test_every_route_takes_the_same_step(model):
    contest.require_agreement(graphs.step_ways(300, 2000, model))
