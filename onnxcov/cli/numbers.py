"""Types for options that are numbers. Unlike click's ranges they refuse NaN, and keep `--help` short."""

import re
from collections.abc import Callable

from onnxcov.base.quantities import ambiguity, parse_size

MOST_SECONDS = 1_000_000
LEAST_MEMORY, MOST_MEMORY = 10**7, 10**18


def whole_number(least: int, most: int) -> Callable[[str | int], int]:
    def parse(given: str | int) -> int:
        if not re.fullmatch(r"\s*\d{1,18}\s*", str(given)) or not least <= int(given) <= most:
            raise ValueError(f"{given!r} is not a whole number from {least} to {most}")
        return int(given)

    return parse


def seconds(given: str | float) -> float:
    if doubt := ambiguity(str(given)):
        raise ValueError(doubt)
    if not re.fullmatch(r"\s*\d*\.?\d+(e-?\d)?\s*", str(given)) or not 0 < float(given) <= MOST_SECONDS:
        raise ValueError(f"{given!r} is not a number of seconds above 0 and up to {MOST_SECONDS}")
    return float(given)


def memory(given: str) -> int:
    if (size := parse_size(given)) < LEAST_MEMORY:
        raise ValueError(f"{given!r} is too little to run a model in; write it as 500MB or 2GB")
    return min(size, MOST_MEMORY)
