import pytest
from support import SCALE, SCALE_INPUTS

from kernelwright import check
from kernelwright.devices.base import UnavailableError


@pytest.fixture
def verdict_on(write):
    def verdict_on(candidate, original=SCALE, inputs=SCALE_INPUTS, suffix="c", **options):
        paths = write(f"original.{suffix}", original), write(f"candidate.{suffix}", candidate)
        try:
            return check(*paths, inputs and write("inputs.py", inputs), **options)
        except UnavailableError as error:
            pytest.skip(str(error))

    return verdict_on
