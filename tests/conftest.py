import gc

import pytest
from hypothesis import HealthCheck, settings

from nec.cli import limit_threads

limit_threads()
settings.register_profile(
    "quick", derandomize=True, max_examples=25, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


def pytest_collection_finish():
    gc.freeze()  # walking TensorFlow's modules in every collection would take a tenth of the tests' time


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
