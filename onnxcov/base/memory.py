"""How much memory the machine, a container or a batch system allows."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path

LEAST_DEFAULT_BYTES = 1 << 30
"""A worker's limit counts what its libraries reserve, which is far more than they use."""
_BYTES_PER_THREAD = 256 << 20


def memory_at_hand() -> int | None:
    """The machine's memory, or less where a container or a batch system allows less. Known on Linux only."""
    if sys.platform != "linux":
        return None
    whole = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return max(min([whole, *cgroup_limits(Path("/"))]), LEAST_DEFAULT_BYTES)


def cgroup_limits(root: Path) -> Iterator[int]:
    """The memory limits of this process's control group and of those above it, in either version."""
    with contextlib.suppress(OSError, ValueError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if controllers and "memory" not in controllers.split(","):
                continue
            file = "memory.limit_in_bytes" if controllers else "memory.max"
            group = Path(name.lstrip("/"))
            for folder in (group, *group.parents):
                with contextlib.suppress(OSError, ValueError):  # no limit is written as "max"
                    yield int((root / "sys/fs/cgroup" / controllers / folder / file).read_text())


def memory_cap() -> int | None:
    """What `ulimit -d` or `ulimit -v` allows this process, whichever is less."""
    if sys.platform != "linux":
        return None
    import resource

    caps = [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_DATA, resource.RLIMIT_AS)]
    return min((cap for cap in caps if cap != resource.RLIM_INFINITY), default=None)


def fit_threads_to_cap() -> None:
    """OpenBLAS reserves memory for each core as it loads, and exits or hangs if it cannot."""
    if (cap := memory_cap()) and cap < _BYTES_PER_THREAD * (os.cpu_count() or 1):
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        os.environ.setdefault("MALLOC_ARENA_MAX", "2")
