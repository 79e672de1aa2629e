import math
from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from onnxcov.census.records import Model, Occurrence, Use
from onnxcov.sources.records import Downloaded
from onnxcov.verification.jobs import Downloads, Finished, Job, jobs_for
from onnxcov.verification.placement import Place, Queue
from onnxcov.verification.records import Outcome, Settings


def jobs_of(needs):
    return [Job(str(number), "", "", Settings(), memory_bytes=need) for number, need in enumerate(needs)]


def test_large_jobs_go_to_the_large_machine_and_small_ones_share():
    small, large, queue = Place(4, 4, True), Place(4, 16, True), Queue(jobs_of([2, 10, 2, 2, 10, 5]))
    list(queue.placed([small, large]))
    needs = [[job.memory_bytes for job in place.running.values()] for place in (small, large)]
    assert needs == [[2, 2], [10, 5]] and [job.memory_bytes for job in queue.waiting] == [10, 2]


def test_a_job_waits_for_a_larger_machine_that_is_still_joining():
    assert not list(Queue(jobs_of([10])).placed([Place(1, 4, True), Place(1, 16)]))


def test_machines_of_one_kind_all_take_jobs_that_are_too_large():
    places = [Place(2, 1000 + number, True) for number in range(4)]
    assert len(list(Queue(jobs_of([5000] * 9)).placed(places))) == 4


def test_a_machine_that_cannot_download_costs_no_result_and_a_missing_model_stops_no_machine():
    queue = Queue(replace(job, remote="somewhere") for job in jobs_of([1] * 40))
    good, sick = places = [Place(1, 8, True), Place(1, 8, True)]
    came = Finished(Outcome("verified", ""), downloaded=Downloaded("", (), ""))
    results = {}
    for turn in range(1000):
        list(queue.placed(places))
        for place in [sick] if turn % 10 else places:  # failing is quick
            for job in list(place.running.values()):
                is_there = place is good and int(job.name) >= 5
                result = came if is_there else Finished(Outcome("unavailable", ""))
                results[job.name] = queue.finished(job, place, result, places)
    assert {name for name, result in results.items() if result == came} == set(map(str, range(5, 40)))
    assert len(sick.failed) < 10


def test_a_job_that_lacked_memory_or_lost_its_machine_is_tried_alone_and_does_not_last():
    queue, place = Queue(jobs_of([1])), Place(4, 8, True)
    starved = Finished(Outcome("error", "out of memory; raise --memory"))
    ends = [queue.finished(job, place, starved, [place]) for job, _ in queue.placed([place])]
    assert ends == [None, starved._replace(lasts=False)]
    queue = Queue(jobs_of([1]))
    tries = [(job.memory_bytes, queue.lost(job, place)) for job, _ in queue.placed([place])]
    assert [need for need, _ in tries] == [1, 1, math.inf] and tries[-1][1].outcome.status == "crashed"
    assert not Outcome("mismatch", "Add node '/memory_attention/Add'").may_lack_memory


@given(
    st.lists(st.integers(1, 20) | st.just(math.inf), max_size=12),
    st.lists(st.tuples(st.integers(1, 4), st.integers(1, 16) | st.just(math.inf)), min_size=1, max_size=3),
)
def test_every_job_runs_once_and_none_shares_a_machine_beyond_its_memory(needs, machines):
    queue, places, ran = Queue(jobs_of(needs)), [Place(*machine, True) for machine in machines], []
    places[1:] = [Place(*machine, True, {"0": "a file"}) for machine in machines[1:]]
    for _ in needs:
        ran += [job.name for job, _ in queue.placed(places)]
        for place in places:
            used = sum(job.memory_bytes for job in place.running.values())
            assert len(place.running) <= place.slots and not place.running.keys() & place.unseen
            assert len(place.running) < 2 or (used <= place.memory_bytes and used < math.inf)
        if busy := [place for place in places if place.running]:
            busy[0].running.popitem()
    assert sorted(map(int, ran)) == list(range(len(needs)))


def test_the_need_grows_with_the_weights_and_more_with_narrow_ones():
    def need(size, dtype):
        uses = (Occurrence(Use("MatMul", dtype=dtype), 1, bytes=size),)
        model = Model("m", uses, location="http://127.0.0.1:9/m.onnx", size=size)
        [job], _ = jobs_for([model], Settings(), Downloads())
        return job.memory_bytes / 1e9

    assert need(10**5, "float") < 0.5 and 2 < need(10**9, "float") < 4 < 6 < need(10**9, "float16")
