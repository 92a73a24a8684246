"""The process stays the same size over many calls, and survives running out of memory."""

import pytest

from support import run_python

MEASURE = """
    import resource, sys
    from pathlib import Path
    import numpy as np
    import pytest
    import segbin

    def size_in_bytes(resident):
        return int(Path("/proc/self/statm").read_text().split()[resident]) * resource.getpagesize()
"""


def test_a_million_calls_do_not_grow_the_process():
    run_python(
        MEASURE
        + """
    from calls import CALLS

    def make_calls(count):
        for i in range(count // len(CALLS)):
            for call in CALLS:
                call()
            if i % 10 == 0:
                segbin.segment_sum([1.0, 2.0], segbin.Segments([0, 1], 2), out=np.empty(2))
                try:
                    segbin.bincount([-1])
                except ValueError:
                    pass

    def references():
        return [sys.getrefcount(array) for call in CALLS for array in call.arrays.values()]

    segbin.set_num_threads(1)
    make_calls(20_000)
    size, held = size_in_bytes(resident=True), references()
    make_calls(1_000_000)
    assert size_in_bytes(resident=True) - size < 2**19
    assert references() == held
    """
    )


def test_a_cap_on_the_address_space_gives_fewer_threads_and_memory_errors():
    run_python(
        MEASURE
        + """
    ids = np.arange(2**20) % 7
    expected = np.bincount(ids).tolist()
    segbin.set_num_threads(64)
    cap = size_in_bytes(resident=False) + 2**25
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    with pytest.raises(MemoryError, match="bincount"):
        segbin.bincount(ids, length=2**23)
    assert segbin.bincount(ids).tolist() == expected
    """
    )


@pytest.mark.parametrize("library", ["numpy", "torch"])
def test_freed_results_give_way_to_a_cap_and_to_release_memory(library):
    run_python(
        MEASURE
        + f"""
    from {library} import ones

    def make_and_free_results():
        assert len([segbin.segment_sum(data, ids) for _ in range(4)]) == 4

    data, ids = ones((2**13, 2**10)), np.arange(2**13)
    segbin.set_num_threads(1)
    segbin.segment_sum(ones(1), [0])
    start = size_in_bytes(resident=False)
    make_and_free_results()
    kept = size_in_bytes(resident=False) - start
    assert kept >= 2**27
    segbin.release_memory()
    assert size_in_bytes(resident=False) - start < 2**24

    resource.setrlimit(resource.RLIMIT_AS, (start + kept + 2**25,) * 2)
    make_and_free_results()
    assert np.empty(kept, np.uint8).size == kept
    """
    )
