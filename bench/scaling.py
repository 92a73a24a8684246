"""Whether time and peak memory grow in proportion, from each case's size to ten times that."""

from bench import report
from bench.libraries import SEGBIN
from bench.problems import Problem
from bench.results import Run
from bench.tasks import TASKS

FACTOR = 10
SCALED_TASKS = {
    name: task.problem
    for name, task in TASKS.items()
    if task.goal and name.startswith(("histograms/", "keys/"))
}


def with_larger(cases: dict[str, Problem]) -> dict[str, Problem]:
    """Each case, followed by a larger one of its kind."""
    return {
        f"{name}/{factor}x": problem.scaled(factor)
        for name, problem in cases.items()
        for factor in (1, FACTOR)
    }


def scaling_report(run: Run) -> list[str]:
    rows = []
    for small, large in zip(run.cases[::2], run.cases[1::2], strict=True):
        before, after = small.seconds(), large.seconds()
        rows.append(
            {
                "Case": small.name.rpartition("/")[0],
                "1x (ms)": report.milliseconds(before),
                f"{FACTOR}x (ms)": report.milliseconds(after),
                "Growth": report.figure(after / before if before and after else None, "x"),
                "1x working set": report.size(small.working_set),
                "1x result": report.size(small.result_bytes),
                "1x peak": report.size(small.peak_bytes[SEGBIN.name]),
                f"{FACTOR}x result": report.size(large.result_bytes),
                f"{FACTOR}x peak": report.size(large.peak_bytes[SEGBIN.name]),
            }
        )
    note = (
        "The peak is the rise in resident memory during a new process's first call: the result, "
        "the scratch memory, and the code and thread stacks that the call first touches."
    )
    return [report.table(rows), note]
