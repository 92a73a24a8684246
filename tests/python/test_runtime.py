"""Threads, processes and instruction sets."""

import importlib.metadata
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import segbin
from calls import for_each, make_calls
from support import assert_same_bits, run_python

LARGE_CALLS = make_calls(scale=5000)
PRINT_THREADS = "import segbin; print(segbin.get_num_threads())"


def test_info():
    info = segbin.info()
    assert list(info) == ["version", "isa", "available_isas", "threads", "cuda"]
    assert info["version"] == segbin.__version__ == importlib.metadata.version("segbin")
    assert info["isa"] in info["available_isas"]
    assert info["threads"] == segbin.get_num_threads()


def test_importing_and_calling_need_only_numpy():
    run_python("""
        import sys
        import segbin
        segbin.segment_sum([1.0], [0], 1)
        assert not {"torch", "ml_dtypes"} & sys.modules.keys()
    """)


def test_a_call_works_while_torch_is_being_imported():
    run_python("""
        import sys, types
        import segbin
        sys.modules["torch"] = types.ModuleType("torch")
        assert segbin.bincount([1]).tolist() == [0, 1]
    """)


def test_sums_and_counts_have_the_same_bits_on_every_instruction_set():
    code = """
        import hashlib
        import segbin
        from calls import make_calls
        print(segbin.info()["isa"])
        for call in make_calls(scale=50):
            # The others take exp, or add up dot products in the order that suits the vectors.
            if not call.name.startswith(("exp_", "segment_softmax", "ssd_", "aggregate_weight")):
                print(hashlib.sha256(call()).hexdigest())
    """
    isas = segbin.info()["available_isas"]
    outputs = [run_python(code, SEGBIN_ISA=isa).split() for isa in isas]
    assert [output[0] for output in outputs] == isas
    assert all(output[1:] == outputs[0][1:] for output in outputs)


def test_an_unknown_instruction_set_is_an_error_that_lists_the_known():
    code = """
        import pytest, segbin
        with pytest.raises(ValueError, match="SEGBIN_ISA.*portable"):
            segbin.bincount([1])
    """
    run_python(code, SEGBIN_ISA="abacus")


@for_each(LARGE_CALLS)
def test_the_thread_count_changes_no_bit(call):
    segbin.set_num_threads(1)
    expected = call()
    for threads in range(2, 9):
        segbin.set_num_threads(threads)
        assert_same_bits(call(), expected)


def test_threads_follow_openmp_until_set():
    assert run_python(PRINT_THREADS, OMP_NUM_THREADS="5") == "5"


def test_threads_follow_the_affinity(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    core = min(os.sched_getaffinity(0))
    assert run_python(f"import os; os.sched_setaffinity(0, [{core}]); {PRINT_THREADS}") == "1"


@pytest.mark.parametrize(("error", "n"), [(ValueError, 0), (ValueError, -1), (TypeError, 2.0)])
def test_a_bad_thread_count_changes_nothing(error, n):
    segbin.set_num_threads(3)
    with pytest.raises(error, match="set_num_threads"):
        segbin.set_num_threads(n)
    assert segbin.get_num_threads() == 3


def test_many_threads_may_call_at_once():
    expected = [call() for call in LARGE_CALLS]
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda call: call(), LARGE_CALLS * 4))
    for actual, wanted in zip(results, expected * 4, strict=True):
        assert_same_bits(actual, wanted)


@for_each(LARGE_CALLS)
def test_the_gil_is_released(call):
    # With so long an interval, the other thread can run only if this one lets go of the GIL.
    go, ran = threading.Event(), []
    other = threading.Thread(target=lambda: go.wait() and ran.append(True))
    destination = {"out": call()} if call.row.takes_out else {}
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        assert any(call(**destination) is not None and ran for _ in range(1000))
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_a_forked_child_gets_the_results_of_its_parent():
    run_python("""
        import multiprocessing
        import segbin
        from calls import make_calls
        from support import assert_same_bits

        calls = make_calls(scale=5000)
        def run_all():
            return [call() for call in calls]

        segbin.set_num_threads(4)
        expected = run_all()
        with multiprocessing.get_context("fork").Pool(1) as pool:
            for actual, wanted in zip(pool.apply(run_all), expected, strict=True):
                assert_same_bits(actual, wanted)
    """)


def test_sizes_are_64_bit():
    assert (
        segbin.byte_histogram(np.broadcast_to(np.uint8(9), (2**16 + 1, 2**16)))[9] == 2**32 + 2**16
    )


@pytest.mark.parametrize(
    "call",
    [
        "segbin.segment_sum(data, ids, 7)",
        "segbin.segment_sum(data[:9], ids[:9], 7)",
        "segbin.segment_sum(data[:9], [[0] * 8] * 9)",
        "segbin.Segments(ids)",
        "segbin.compare(data, data)",
    ],
)
def test_python_may_exit_while_daemon_threads_are_in_calls(call):
    code = f"""
        import threading, time
        import numpy as np
        import segbin

        data, ids = np.ones((2**17, 8)), np.arange(2**17) % 7
        running = threading.Barrier(4)

        def work():
            {call}
            running.wait()
            while True:
                {call}

        class SlowToGo:
            def __del__(self, sleep=time.sleep):
                sleep(0.05)  # The threads ask for the GIL while the interpreter is ending.

        for _ in range(3):
            threading.Thread(target=work, daemon=True).start()
        running.wait()
        time.sleep(0.02)
        np.slow_to_go = SlowToGo()
        print("done")
    """
    assert [run_python(code) for _ in range(2)] == ["done"] * 2
