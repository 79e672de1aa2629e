import os
import sys
import time

import pytest

from onnxcov.base.workers import Limits, Lost, Pool, run_isolated


def behave(job):
    match job:
        case "hang":
            time.sleep(600)
        case "die":
            os._exit(3)
        case "raise":
            raise ValueError("on\npurpose")
        case "swell":
            return len(bytearray(8 << 30))
    return os.getpid()


def test_a_job_that_hangs_dies_or_raises_costs_only_itself():
    jobs = ["first", "raise", "second", "die", "hang", "last"]
    results = dict(run_isolated(behave, jobs, workers=1, limits=Limits(seconds=3)))
    assert results["raise"] == Lost("error", "ValueError: on purpose")
    assert results["die"] == Lost("crashed", "the process exited with code 3")
    assert results["hang"].kind == "timeout"
    assert results["first"] == results["second"] != results["last"]
    assert isinstance(results["last"], int)


@pytest.mark.skipif(sys.platform != "linux", reason="the memory limit holds on Linux only")
def test_the_memory_limit():
    results = dict(run_isolated(behave, ["swell"], workers=1, limits=Limits(memory_bytes=2 << 30)))
    assert results == {"swell": Lost("error", "out of memory", out_of_memory=True)}


def test_jobs_that_wait_behind_a_lost_one_go_to_the_next_worker():
    jobs = ["first", "die", "second", "hang", "last"]
    results = dict(run_isolated(behave, jobs, workers=1, limits=Limits(seconds=3), fork=True, depth=8))
    assert [getattr(results[job], "kind", "") for job in jobs] == ["", "crashed", "", "timeout", ""]


def test_a_pool_retries_lost_jobs_through_any_launcher():
    def launch(work, jobs, **_options):
        yield from ((job, work(job) if job > 0 else Lost("crashed", "")) for job in jobs)

    results = Pool(launch=launch).run(str, [-1, 2, 0], retry=lambda job, _lost: -job or None)
    assert list(results) == [(2, "2"), (0, Lost("crashed", "")), (1, "1")]
