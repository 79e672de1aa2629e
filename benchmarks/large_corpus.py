"""Made-up corpora ten times the size of the zoo, as each model's operators."""

import random
from collections.abc import Callable

from onnxcov.census.loading import load_census

MODELS, SETS, OPS = 20_000, 3_000, 300

Ops = frozenset[str]


def like_the_zoo() -> list[Ops]:
    """Each set is one of the zoo's or a later one, less an operator now and then and with a few more."""
    chance = random.Random(0)
    sets = sorted({frozenset(model.ops) for model in load_census("zoo").models}, key=sorted)
    common = sorted(frozenset().union(*sets))
    ops = common + [f"acme.Op{number}" for number in range(OPS - len(common))]
    chance.shuffle(ops)

    def draw(earlier: list[Ops]) -> Ops:
        kept = [op for op in sorted(chance.choice(earlier)) if chance.random() > 0.04]
        return frozenset(kept + chance.choices(ops, _falling(OPS, 0.8), k=chance.randint(1, 3)))

    return _models(chance, sets, draw)


def unrelated() -> list[Ops]:
    """Each set is drawn by itself, from a few common operators and many rare ones: the harder case."""
    chance, ops = random.Random(0), [f"acme.Op{number}" for number in range(OPS)]
    return _models(
        chance, [], lambda _: frozenset(chance.choices(ops, _falling(OPS, 1.3), k=chance.randint(5, 40)))
    )


def _falling(count: int, power: float) -> list[float]:
    return [rank**-power for rank in range(1, count + 1)]


def _models(chance: random.Random, sets: list[Ops], draw: Callable[[list[Ops]], Ops]) -> list[Ops]:
    while len(sets) < SETS:
        if (drawn := draw(sets)) not in sets:
            sets.append(drawn)
    assert len(frozenset().union(*sets)) == OPS
    return sets + chance.choices(sets, _falling(SETS, 0.7), k=MODELS - SETS)
