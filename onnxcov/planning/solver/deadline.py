"""The time limit, and whether it has changed the answer."""

from dataclasses import dataclass
from time import monotonic


@dataclass
class Deadline:
    end: float
    parent: "Deadline | None" = None
    hit: bool = False

    @classmethod
    def after(cls, seconds: float) -> "Deadline":
        return cls(monotonic() + seconds)

    @property
    def seconds_left(self) -> float:
        return max(0.0, self.end - monotonic())

    def part(self, share: float) -> "Deadline":
        """A deadline for one stage, which leaves time for those after it."""
        return Deadline(monotonic() + share * self.seconds_left, self)

    def passed(self) -> bool:
        """Ask only where the answer yes cuts work short, since that is recorded."""
        if not self.seconds_left:
            self.note_hit()
            return True
        return False

    def note_hit(self) -> None:
        self.hit = True
        if self.parent:
            self.parent.note_hit()
