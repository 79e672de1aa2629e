import math

from hypothesis import given
from hypothesis import strategies as st

from onnxcov.census.records import Model, Occurrence, Use
from onnxcov.verification.jobs import Job, jobs_for
from onnxcov.verification.placement import Place, placed
from onnxcov.verification.records import Settings


def jobs_of(needs):
    return [Job(str(number), "", "", Settings(), memory_bytes=need) for number, need in enumerate(needs)]


def test_large_jobs_go_to_the_large_machine_and_small_ones_share():
    small, large, waiting = Place(4, 4, True), Place(4, 16, True), jobs_of([2, 10, 2, 2, 10, 5])
    list(placed(waiting, [small, large]))
    needs = [[job.memory_bytes for job in place.running.values()] for place in (small, large)]
    assert needs == [[2, 2], [10, 5]] and [job.memory_bytes for job in waiting] == [10, 2]


def test_a_job_waits_for_a_larger_machine_that_is_still_joining():
    assert not list(placed(jobs_of([10]), [Place(1, 4, True), Place(1, 16)]))


@given(
    st.lists(st.integers(1, 20) | st.just(math.inf), max_size=12),
    st.lists(st.tuples(st.integers(1, 4), st.integers(1, 16) | st.just(math.inf)), min_size=1, max_size=3),
)
def test_every_job_runs_once_and_none_shares_a_machine_beyond_its_memory(needs, machines):
    waiting, places, ran = jobs_of(needs), [Place(*machine, True) for machine in machines], []
    places[1:] = [Place(*machine, True, {"0": "a file"}) for machine in machines[1:]]
    for _ in needs:
        ran += [job.name for job, _ in placed(waiting, places)]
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
        model = Model("m", uses, location="https://example.invalid/m.onnx", size=size)
        [job], _ = jobs_for([model], Settings(seed_weights=True), None)
        return job.memory_bytes / 1e9

    assert need(10**5, "float") < 0.5 and 2 < need(10**9, "float") < 4 < 6 < need(10**9, "float16")
