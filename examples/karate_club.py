"""Trains a GCN on Zachary's karate club, with PyG's layers and with segbin's.

The graph ships with PyTorch Geometric: 34 members in four communities, of which one member each is
labelled for training. Only the layer class differs between the two models.
"""

import statistics
import sys

import torch
from torch.nn import functional

import segbin.pyg

# isort: split
# Beside torch 2.16, PyG 2.8 can be imported only after segbin.pyg.
import torch_geometric
from torch_geometric.data import Data
from torch_geometric.datasets import KarateClub

SEEDS = range(5)
EPOCHS = 100


class GCN(torch.nn.Module):
    def __init__(self, layer: type[torch.nn.Module], features: int, classes: int) -> None:
        super().__init__()
        self.first = layer(features, 16)
        self.second = layer(16, classes)

    def forward(self, x: torch.Tensor, edge_index: torch.Tensor) -> torch.Tensor:
        return self.second(self.first(x, edge_index).relu(), edge_index)


def accuracy_after_training(layer: type[torch.nn.Module], club: Data, seed: int) -> float:
    """On the members whose labels the model never saw."""
    torch.manual_seed(seed)
    model = GCN(layer, club.num_features, int(club.y.max()) + 1)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01, weight_decay=5e-4)
    for _ in range(EPOCHS):
        optimizer.zero_grad()
        logits = model(club.x, club.edge_index)
        functional.cross_entropy(logits[club.train_mask], club.y[club.train_mask]).backward()
        optimizer.step()
    with torch.no_grad():
        is_right = model(club.x, club.edge_index).argmax(dim=1) == club.y
    return float(is_right[~club.train_mask].float().mean())


def main() -> int:
    club = KarateClub()[0]
    accuracies = {}
    for name, layer in (("PyG", torch_geometric.nn.GCNConv), ("segbin", segbin.pyg.GCNConv)):
        accuracies[name] = statistics.mean(accuracy_after_training(layer, club, s) for s in SEEDS)
        print(f"{name}: {accuracies[name]:.1%} right, averaged over {len(SEEDS)} seeds")
    return 0 if accuracies["segbin"] >= accuracies["PyG"] - 0.01 else 1


if __name__ == "__main__":
    sys.exit(main())
