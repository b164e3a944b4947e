from contextlib import ExitStack, closing

import pytest
from gpu_bench import Bench


@pytest.fixture(scope="module")
def gpu(private_home):
    with closing(Bench()) as bench:
        yield bench


@pytest.fixture
def open_gpu():
    """With flags for the compiler."""
    with ExitStack() as cleanup:
        yield lambda *flags: cleanup.enter_context(closing(Bench(*flags)))


@pytest.fixture(scope="module")
def hopper(private_home):
    with closing(Bench("-arch=sm_90")) as bench:
        yield bench
