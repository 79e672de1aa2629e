"""Which job goes to which of a cluster's machines, by the memory that it needs, and which is tried again."""

import math
import sys
from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from onnxcov.verification.jobs import Finished, Job
from onnxcov.verification.records import Outcome

MOST_TRIES = 3
MOST_FAILED_DOWNLOADS = 3
"""In a row, after which a machine is taken to lack the network, a token or the room."""
AS_LARGE = 0.9
"""Machines of one kind differ a little in the memory that they report."""


@dataclass(eq=False)
class Place:
    """A machine, as far as placing goes."""

    slots: int
    memory_bytes: float = math.inf
    is_ready: bool = False
    unseen: Mapping[str, str] = field(default_factory=dict)
    """For each job that it cannot run, the file that it lacks."""
    running: dict[str, Job] = field(default_factory=dict)
    failed: set[str] = field(default_factory=set)
    """The jobs that were `unavailable` here."""
    suspicious: set[str] = field(default_factory=set)
    """Those of them since its last download, which another machine may yet get."""

    @property
    def downloads(self) -> bool:
        return len(self.suspicious) < MOST_FAILED_DOWNLOADS

    def may_try(self, job: Job) -> bool:
        return job.name not in self.unseen and job.name not in self.failed


class Queue:
    """The largest jobs go first, so that they are not the last to end."""

    def __init__(self, jobs: Iterable[Job]) -> None:
        self.waiting = sorted(jobs, key=_order)
        self.unavailable: dict[str, Finished] = {}
        """The result of each job that waits for another machine, should there be none."""
        self._tries = Counter[str]()

    def placed(self, places: Collection[Place]) -> Iterator[tuple[Job, Place]]:
        """Moves jobs to the places that have room, one to each in turn."""
        free = sorted((place for place in places if place.is_ready), key=lambda place: -place.memory_bytes)
        while free := [place for place in free if len(place.running) < place.slots]:
            for place in list(free):
                if (number := self._first_for(place, places)) is None:
                    free.remove(place)
                else:
                    job = self.waiting.pop(number)
                    place.running[job.name] = job
                    yield job, place

    def finished(
        self, job: Job, place: Place, result: Finished, places: Collection[Place]
    ) -> Finished | None:
        """The job's result, unless it is to be tried again."""
        del place.running[job.name]
        outcome = result.outcome
        if outcome.status == "unavailable" and not (outcome.changed or outcome.lacks_weights):
            return self._not_at_hand(job, place, result, places)
        if result.downloaded:
            place.suspicious.clear()
        if outcome.may_lack_memory and job.memory_bytes < math.inf:  # its need was only a guess
            return self._again(job, alone=True)
        return result._replace(lasts=not outcome.may_lack_memory)

    def lost(self, job: Job, place: Place) -> Finished | None:
        """Its machine died. Its last try is alone, so that it is not blamed for its neighbours."""
        del place.running[job.name]
        self._tries[job.name] += 1
        if (tries := self._tries[job.name]) < MOST_TRIES:
            return self._again(job, alone=tries == MOST_TRIES - 1)
        return Finished(Outcome("crashed", f"its worker died, on the last of {tries} tries too"), lasts=False)

    def _not_at_hand(
        self, job: Job, place: Place, result: Finished, places: Collection[Place]
    ) -> Finished | None:
        place.failed.add(job.name)
        place.suspicious.add(job.name)
        self._tries[job.name] += 1
        if self._tries[job.name] < MOST_TRIES and any(other.may_try(job) for other in places):
            self.unavailable[job.name] = result
            return self._again(job)
        for other in places:
            other.suspicious.discard(job.name)
        return result

    def _again(self, job: Job, *, alone: bool = False) -> Finished | None:
        insort(self.waiting, replace(job, memory_bytes=math.inf) if alone else job, key=_order)
        return None

    def _first_for(self, place: Place, places: Collection[Place]) -> int | None:
        """A job that is too large for every machine runs alone on one of the largest."""
        used = sum(job.memory_bytes for job in place.running.values())
        room = min(place.memory_bytes, sys.float_info.max) - used
        downloads = place.downloads or not any(other.downloads for other in places)
        larger = [
            other
            for other in places
            if AS_LARGE * other.memory_bytes > place.memory_bytes and (other.downloads or not place.downloads)
        ]
        first = bisect_left(self.waiting, -room, key=_order) if place.running else 0
        for number in range(first, len(self.waiting)):
            job = self.waiting[number]
            fits = job.memory_bytes <= room or not any(other.may_try(job) for other in larger)
            if fits and place.may_try(job) and (downloads or not job.remote):
                return number
        return None


def _order(job: Job) -> float:
    return -job.memory_bytes
