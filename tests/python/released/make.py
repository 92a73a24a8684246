"""Writes the files in this folder. Run it only with release 0.1.0, whose work they are to keep."""

import pickle
from pathlib import Path

import torch

import segbin
import segbin.torch

FOLDER = Path(__file__).parent
IDS, EDGE_INDEX = [2, 0, -1, 2, 1], [[0, 1, 1, 2, 3, 0], [1, 0, 0, 2, 1, 2]]


class Program(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.segments = segbin.Segments(IDS, 4, out_of_range="drop")
        self.graph = segbin.Graph(EDGE_INDEX, (5, 4))

    def forward(self, x, ids):
        total = segbin.segment_sum(x.detach(), ids, 4, out=torch.ones(4, 2), accumulate=True)
        return (
            total,
            segbin.segment_sum(x, ids, 3, precise=True),
            segbin.segment_mean(x, self.segments, fill=7),
            *segbin.segment_max(x, self.segments, return_index=True),
            segbin.segment_softmax(x, ids, 3),
            segbin.bincount(ids, x[:, 0], length=3),
            segbin.confusion_matrix(ids, ids, 3),
            segbin.aggregate(x, self.graph, reduce="mean"),
            *segbin.aggregate(x, self.graph, torch.arange(6.0), "max", return_index=True),
            segbin.aggregate(x.detach(), self.graph, out=torch.ones(4, 2)),
        )


def inputs():
    return torch.arange(10.0).reshape(5, 2).sin(), torch.tensor([1, 0, 2, 2, 1])


if __name__ == "__main__":
    program = Program()
    (FOLDER / "groupings.pickle").write_bytes(pickle.dumps((program.segments, program.graph), 4))
    exported = torch.export.export(program, inputs())
    for node in exported.graph.nodes:
        node.meta.pop("stack_trace", None)  # It holds the paths of this machine.
    torch.export.save(exported, FOLDER / "program.pt2")
    schemas = [str(getattr(torch.ops.segbin, name).default._schema) for name in torch.ops.segbin]
    (FOLDER / "schemas.txt").write_text("".join(f"{schema}\n" for schema in sorted(schemas)))
