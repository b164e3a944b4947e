import multiprocessing
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor

from kernelwright.sandbox.job import Job
from kernelwright.sandbox.policy import Limits, Policy


def test_a_job_ends_though_a_fork_of_ours_holds_its_lifeline():
    """The courier is such a fork, and so are the workers of a user's DataLoader."""
    job = Job([shutil.which("sleep"), "600"], Policy(Limits()))
    fork = multiprocessing.get_context("fork").Process(target=signal.pause)
    fork.start()
    with ThreadPoolExecutor() as pool:
        try:
            pool.submit(job.close).result(timeout=60)
        finally:
            fork.kill()
            fork.join()
    assert not job.scratch.exists()
