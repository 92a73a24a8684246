"""Sharing a process with torch. Each test needs a new one, as nothing here can be undone."""

import pytest

from support import run_python


@pytest.mark.parametrize("imports", ["segbin, torch", "torch, segbin"])
def test_segbin_shares_the_runtime_and_setting_of_torch(imports):
    run_python(f"""
        import {imports}
        from concurrent.futures import ThreadPoolExecutor
        from pathlib import Path

        torch.set_num_threads(3)
        assert segbin.get_num_threads() == 3
        assert ThreadPoolExecutor().submit(segbin.get_num_threads).result() == 3

        x = torch.zeros(64, 256)
        torch.ones(2**22).sin()
        tasks = Path("/proc/self/task")
        before = set(tasks.iterdir())
        segbin.exp_segsum(x)
        assert len(set(tasks.iterdir()) - before) in (0, 2)  # None while torch's are spinning.

        mappings = Path("/proc/self/maps").read_text().splitlines()
        assert len({{line.split()[-1] for line in mappings if "libgomp" in line}}) == 1

        segbin.set_num_threads(2)
        segbin.exp_segsum(x)
        assert (segbin.get_num_threads(), torch.get_num_threads()) == (2, 3)
    """)


def test_forked_data_loader_workers_do_not_hang():
    run_python("""
        import segbin
        import torch

        def total(_):
            return segbin.exp_segsum(torch.zeros(64, 256))[0].sum()

        segbin.set_num_threads(4)
        expected = total(None)
        loader = torch.utils.data.DataLoader(
            range(4), collate_fn=total, num_workers=2, multiprocessing_context="fork"
        )
        assert list(loader) == [expected] * 4
    """)
