"""A census that may be passed on: no secret anywhere, and no absolute path but in a location."""

import re
from dataclasses import replace
from pathlib import Path

from onnxcov.base.privacy import last_part_if_absolute, without_folders, without_secrets
from onnxcov.census.records import Census, Failure, Model, Named

_TITLE_SEPARATOR = re.compile(r"(, | \+ | and [\d,]+ more)")


def public_census(census: Census) -> Census:
    taken = {record.name for records in (census.models, census.failed) for record in records}
    models = (_public_model(_renamed(model, taken)) for model in census.models)
    failed = (_public_failure(_renamed(failure, taken)) for failure in census.failed)
    return replace(
        census,
        models=tuple(sorted(models, key=lambda model: model.name)),
        failed=tuple(sorted(failed, key=lambda failure: failure.name)),
        title="".join(map(last_part_if_absolute, _TITLE_SEPARATOR.split(without_secrets(census.title)))),
    )


def public_reason(reason: str, location: str) -> str:
    folders = [Path(location).parent] if reason and Path(location).is_absolute() else []
    return without_secrets(without_folders(reason, *folders))


def _renamed(record: Named, taken: set[str]) -> Named:
    name = without_secrets(last_part_if_absolute(record.name))
    if name == record.name:
        return record
    plain, number = name, 1
    while name in taken:
        number += 1
        name = f"{number}/{plain}"
    taken.add(name)
    return replace(record, name=name)


def _public_model(model: Model) -> Model:
    if result := model.verification:
        result = replace(result, reason=public_reason(result.reason, model.location))
    location = without_secrets(model.location)
    if (location, result) == (model.location, model.verification):
        return model
    return replace(model, location=location, verification=result)


def _public_failure(failure: Failure) -> Failure:
    reason = public_reason(failure.reason, failure.location)
    return replace(failure, reason=reason, location=without_secrets(failure.location))
