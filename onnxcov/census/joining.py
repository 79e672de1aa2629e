"""Several censuses as one. Each model's name starts with its corpus, so that names stay distinct."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from onnxcov.census.records import Census, Failure, Model


class Origin(NamedTuple):
    """Where a model comes from."""

    corpus: str
    name: str
    """The model's name there."""
    path: Path | None
    """The census file that takes the model's results, if any does."""


@dataclass(frozen=True, slots=True)
class Joined(Census):
    origins: Mapping[str, Origin] = field(default_factory=dict)
    """By the model's name in the whole."""


def origin_of(census: Census, name: str) -> Origin:
    return census.origins[name] if isinstance(census, Joined) else Origin("", name, census.path)


def join(parts: Sequence[tuple[str, Census]]) -> Census:
    """Each census comes with a name for its corpus. A name that is taken gets a number."""
    if len(parts) == 1:
        return parts[0][1]
    corpora: dict[str, Census] = {}
    for wanted, census in parts:
        names = (wanted, *(f"{wanted}-{number}" for number in range(2, len(parts) + 1)))
        corpora[next(name for name in names if name not in corpora)] = census
    models: list[Model] = []
    failed: list[Failure] = []
    origins = {}
    for corpus, census in corpora.items():
        for model in census.models:
            name, family = f"{corpus}/{model.name}", model.family and f"{corpus}/{model.family}"
            models.append(replace(model, name=name, family=family))
            origins[name] = origin_of(census, model.name)._replace(corpus=corpus)
        failed += (replace(failure, name=f"{corpus}/{failure.name}") for failure in census.failed)
    return Joined(
        tuple(sorted(models, key=lambda model: model.name)),
        tuple(sorted(failed, key=lambda failure: failure.name)),
        " + ".join(census.title or corpus for corpus, census in corpora.items()),
        " ".join(f"{corpus}: {census.caveat}" for corpus, census in corpora.items() if census.caveat),
        origins=origins,
    )
