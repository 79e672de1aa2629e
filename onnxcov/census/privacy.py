"""A census that may be passed on: no secret anywhere, and no absolute path but in a location."""

import os
import re
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from onnxcov.census.records import Census, Failure, Model, Named
from onnxcov.sources.kinds import without_secrets

_ROOT = r"(?:[A-Za-z]:)?[/\\]"
# A title lists the sources of a scan with commas, and joins scans with a plus.
_PATH_IN_TITLE = re.compile(rf"(?:^|(?<=, )|(?<= \+ )){_ROOT}.*?(?=, | \+ | and [\d,]+ more|$)")


def public_census(census: Census) -> Census:
    taken = {record.name for records in (census.models, census.failed) for record in records}
    models = (_public_model(_renamed(model, taken)) for model in census.models)
    failed = (_public_failure(_renamed(failure, taken)) for failure in census.failed)
    return replace(
        census,
        models=tuple(sorted(models, key=lambda model: model.name)),
        failed=tuple(sorted(failed, key=lambda failure: failure.name)),
        title=_PATH_IN_TITLE.sub(lambda path: _last_part(path[0]), without_secrets(census.title)),
    )


def public_reason(reason: str, location: str) -> str:
    """Only the file's own folder is cut, as nodes too have names like /encoder/Add."""
    if Path(location).is_absolute() and (folder := Path(location).parent).name:
        reason = reason.replace(f"{folder}{os.sep}", "")
    return without_secrets(reason)


def _renamed(record: Named, taken: set[str]) -> Named:
    name = _last_part(record.name) if re.match(_ROOT, record.name) else without_secrets(record.name)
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


def _last_part(path: str) -> str:
    return PureWindowsPath(path).name or "."  # which takes both kinds of slash
