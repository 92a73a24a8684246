"""The graph benchmark compares like with like."""

import numpy as np
import pytest

from bench import contest, graphs


@pytest.mark.parametrize("sources", ["uniform", "skewed"])
def test_the_graph_has_distinct_edges_and_no_loops(sources):
    edge_index = graphs.draw_graph(300, 2000, sources)
    assert edge_index.unique(dim=1).shape == edge_index.shape == (2, 2000)
    assert (edge_index[0] != edge_index[1]).all()


def test_the_sparse_matrix_gives_the_same_sums_and_gradient():
    contest.require_agreement(graphs.aggregate_ways(300, 2000, backward=True))


@pytest.mark.parametrize("model", ["GCN", "SAGE", "GAT"])
def test_every_route_takes_the_same_step(model):
    contest.require_agreement(graphs.step_ways(300, 2000, model))


def test_sources_can_be_as_skewed_as_targets():
    sources, targets = graphs.draw_graph(300, 2000, "skewed")
    assert sources.bincount().max() > targets.bincount().max() / 2
    contest.require_agreement(graphs.step_ways(300, 2000, "GAT", "skewed"))


def test_no_bond_leaves_its_molecule():
    edge_index, molecules = graphs.draw_molecules(np.random.default_rng(0))
    assert molecules.unique().tolist() == list(range(32))
    assert molecules[edge_index[0]].equal(molecules[edge_index[1]])


@pytest.mark.parametrize("model", graphs.MODELS)
def test_both_libraries_take_the_same_small_step(model):
    contest.require_agreement(graphs.small_step_ways(model))
