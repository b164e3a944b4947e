from kernelwright.kernel.results import Profile
from kernelwright.strategies.tuning.feedback import bandwidth_remark
from kernelwright.sweep.bandwidth import steady_rate


def test_unsteady_copies_give_no_figure():
    assert steady_rate(100, [9.0, 2.0, 2.1, 2.2, 2.0]) == 50
    assert steady_rate(100, [9.0, 2.0, 7.0, 4.0, 2.1]) is None


def test_a_model_hears_of_the_copy_only_as_a_lower_bound_that_the_kernel_has_not_beaten():
    fast, beaten, unsteady = (bandwidth_remark(Profile("", 10**7, copy), 1.0) for copy in (2e10, 5e9, None))
    assert "at least 20 GB/s" in fast
    assert beaten == unsteady == "Touching each argument once in that time is 10 GB/s."
