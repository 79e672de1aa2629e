import os
import sys
import time
from contextlib import closing

import pytest

from onnxcov.base.workers import Lost, Pool, Workers, off_the_clock


def behave(job):
    match job:
        case "hang":
            time.sleep(600)
        case "die":
            os._exit(3)
        case "raise":
            raise ValueError("on\npurpose")
        case "wait" | "wait, then hang":
            with off_the_clock():
                time.sleep(1.5)
            time.sleep(600 * job.endswith("hang"))
        case "swell":
            return len(bytearray(8 << 30))
    return os.getpid()


def test_a_job_that_hangs_dies_or_raises_costs_only_itself():
    jobs = ["first", "raise", "second", "die", "hang", "last"]
    results = dict(Pool(1, 3).run(behave, jobs))
    assert results["raise"] == Lost("error", "ValueError: on purpose")
    assert results["die"] == Lost("crashed", "the process exited with code 3")
    assert results["hang"].kind == "timeout"
    assert results["first"] == results["second"] != results["last"]
    assert isinstance(results["last"], int)


@pytest.mark.skipif(sys.platform != "linux", reason="the memory limit holds on Linux only")
def test_the_memory_limit():
    results = dict(Pool(1, memory_bytes=2 << 30).run(behave, ["swell"]))
    assert results == {"swell": Lost("error", "out of memory", out_of_memory=True)}


def test_jobs_that_wait_behind_a_lost_one_go_to_the_next_worker():
    jobs = ["first", "die", "second", "hang", "last"]
    results = dict(Pool(1, 3).run(behave, jobs, fork=True, depth=8))
    assert [getattr(results[job], "kind", "") for job in jobs] == ["", "crashed", "", "timeout", ""]


def test_a_lost_job_is_tried_again_before_those_that_wait():
    results = Pool(1).run(behave, ["die", "last"], fork=True, retry=lambda _job, _lost: "again")
    assert [job for job, _ in results] == ["again", "last"]


def test_a_wait_off_the_clock_is_not_timed_but_what_follows_is():
    results = dict(Pool(2, 1).run(behave, ["wait", "wait, then hang"], fork=True))
    assert isinstance(results["wait"], int) and results["wait, then hang"].kind == "timeout"


def test_workers_last_from_one_call_to_the_next():
    with closing(Workers(Pool(1), behave, fork=True)) as workers:
        [(_, first)], [(_, second)] = workers.run(["first"]), workers.run(["second"])
    assert first == second != os.getpid()
