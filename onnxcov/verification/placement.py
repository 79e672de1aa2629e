"""Which job goes to which of a cluster's machines, by the memory that it needs."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from onnxcov.verification.jobs import Job


@dataclass(eq=False)
class Place:
    """A machine, as far as placing goes."""

    slots: int
    memory_bytes: float = math.inf
    is_ready: bool = False
    unseen: Mapping[str, str] = field(default_factory=dict)
    """For each job that it cannot run, the file that it lacks."""
    running: dict[str, Job] = field(default_factory=dict)


def placed(waiting: list[Job], places: Sequence[Place]) -> Iterator[tuple[Job, Place]]:
    """Moves jobs from `waiting` to places with room. The largest go first, so that they are not the last."""
    waiting.sort(key=lambda job: -job.memory_bytes)
    free = sorted((place for place in places if place.is_ready), key=lambda place: -place.memory_bytes)
    while free := [place for place in free if len(place.running) < place.slots]:
        for place in list(free):
            if (
                number := next((n for n, job in enumerate(waiting) if _fits(job, place, places)), None)
            ) is None:
                free.remove(place)
            else:
                job = waiting.pop(number)
                place.running[job.name] = job
                yield job, place


def _fits(job: Job, place: Place, places: Sequence[Place]) -> bool:
    """One that is too large for every machine runs alone on the largest."""
    if job.name in place.unseen:
        return False
    needed = job.memory_bytes + sum(each.memory_bytes for each in place.running.values())
    if needed <= place.memory_bytes and needed < math.inf:
        return True
    return not place.running and all(
        other.memory_bytes <= place.memory_bytes or job.name in other.unseen for other in places
    )
