"""The figures of a run, the ratios that follow from them, and their JSON form."""

import json
import statistics
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from bench.libraries import LIMIT, MAIN_PEERS, SEGBIN, SEGBIN_OUT, Role

# A peer must be ahead by more than this share to have won; less is noise.
NOISE = 0.05


@dataclass
class Timing:
    library: str
    role: Role
    way: str
    seconds: float

    @property
    def is_main_peer(self) -> bool:
        return any(self.library == peer.name for peer in MAIN_PEERS.values())


@dataclass
class CaseResult:
    name: str
    operator: str
    input_bytes: int
    result_bytes: int
    timings: list[Timing] = field(default_factory=list)
    excluded: list[str] = field(default_factory=list)  # Others' ways that gave no right result.
    peak_bytes: dict[str, int] = field(default_factory=dict)  # By library.
    goal: float | None = None  # The least speed-up that is acceptable.

    @property
    def working_set(self) -> int:
        return self.input_bytes + self.result_bytes

    def seconds(self, library: str = SEGBIN.name) -> float | None:
        """The time of the library's fastest way, if it has one."""
        return min((t.seconds for t in self.timings if t.library == library), default=None)

    def fastest_peer(self, *, main_only: bool = False) -> Timing | None:
        peers = (t for t in self.timings if (t.is_main_peer if main_only else t.role == "peer"))
        return min(peers, key=lambda timing: timing.seconds, default=None)

    def speedup(self, library: str = SEGBIN.name, *, main_only: bool = False) -> float | None:
        peer, own = self.fastest_peer(main_only=main_only), self.seconds(library)
        return peer.seconds / own if peer and own else None

    def baseline_seconds(self) -> float | None:
        return min((t.seconds for t in self.timings if t.role == "baseline"), default=None)

    def speedup_over_baseline(self) -> float | None:
        baseline, own = self.baseline_seconds(), self.seconds()
        return baseline / own if baseline and own else None

    def is_loss(self) -> bool:
        speedup = self.speedup()
        return speedup is not None and speedup * (1 + NOISE) < 1

    def share_of_limit(self) -> float | None:
        limit, own = self.seconds(LIMIT.name), self.seconds(SEGBIN_OUT.name)
        return limit / own if limit and own else None


def geometric_mean(ratios: Iterable[float | None]) -> float | None:
    """Over the ratios that were measured."""
    measured = [ratio for ratio in ratios if ratio is not None]
    return statistics.geometric_mean(measured) if measured else None


@dataclass
class Run:
    mode: str
    machine: str
    cache_bytes: dict[str, int]
    versions: dict[str, str] = field(default_factory=dict)
    cases: list[CaseResult] = field(default_factory=list)
    baseline: str | None = None  # The name of another build of segbin that was timed too.

    def by_operator(self) -> dict[str, list[CaseResult]]:
        groups: dict[str, list[CaseResult]] = {}
        for case in self.cases:
            groups.setdefault(case.operator, []).append(case)
        return groups

    def libraries(self, role: Role) -> list[str]:
        timed = {t.library for case in self.cases for t in case.timings if t.role == role}
        return [library for library in self.versions if library in timed]

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1) + "\n")

    @classmethod
    def load(cls, path: Path) -> "Run":
        saved = json.loads(path.read_text())
        for case in saved["cases"]:
            case["timings"] = [Timing(**timing) for timing in case["timings"]]
        saved["cases"] = [CaseResult(**case) for case in saved["cases"]]
        return cls(**saved)
