"""The fuzzers still fit the readers, and their driver tells a finding from a pass. It needs no atheris."""

import importlib
import signal
from random import Random

import pytest

from fuzz.driver import STRETCHED_BYTES, Harness, Round

NAMES = ["tables", "wire", "profiles", "manifests"]


@pytest.mark.parametrize("name", NAMES)
def test_a_harness_reads_its_seeds_and_survives_changes_to_them(name):
    harness = importlib.import_module(f"fuzz.{name}").HARNESS
    seeds = list(harness.seeds())
    some = seeds[:3] + seeds[3 :: len(seeds) // 10 + 1]
    assert sum(bool(harness.check(seed)) for seed in some) > 3
    for number, seed in enumerate(some):
        harness.check(harness.mutate(seed, Random(number)) or seed)


@pytest.mark.skipif(not hasattr(signal, "SIGPROF"), reason="the cap on CPU time needs a Unix timer")
def test_a_round_keeps_the_shortest_input_of_each_finding(tmp_path):
    def check(data):
        while data == b"endless":
            pass
        return int(data)

    this_round = Round(Harness(check, list, (), lambda data, _: data), tmp_path)
    passed = [
        this_round.seconds_for(data, 0.05) is not None for data in (b"1", b"two", b"a", b"six", b"endless")
    ]
    assert passed == [True, False, False, False, False]
    assert sorted((tmp_path / name).read_bytes() for name in this_round.shortest) == [b"a", b"endless"]


@pytest.mark.parametrize(
    ("seconds", "is_found"),
    [(lambda n: 0.1 * n, False), (lambda n: 0.1 * n * n, True), (lambda n: 0.1 if n == 1 else n, False)],
    ids=["linear", "quadratic", "dearer from some size on"],
)
def test_only_time_that_grows_faster_than_size_is_a_finding(tmp_path, seconds, is_found):
    over = []

    class Counted(Round):
        def seconds_for(self, data, cap):
            over.append((taken := seconds(len(data) // STRETCHED_BYTES)) > cap)
            return taken

    Counted(Harness(int, list, (), None, lambda _data, _random, more: bytes(more)), tmp_path).try_growth(b"")
    assert any(over) == is_found
