import pytest
from hypothesis import HealthCheck, settings

import segbin

pytest.register_assert_rewrite("command_line", "dask_arrays", "support")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _restore_thread_count():
    threads = segbin.get_num_threads()
    yield
    segbin.set_num_threads(threads)


@pytest.fixture
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
