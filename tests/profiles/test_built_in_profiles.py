"""Built-in profiles are read without the checks that a user's file gets, so they get them here."""

import re

import pytest

from onnxcov.profiles.loading import PROFILES, resolve_backend
from onnxcov.profiles.reader import read_profile


@pytest.mark.parametrize("path", sorted(PROFILES.glob("*.yaml")), ids=lambda path: path.stem)
def test_it_reads_as_a_users_file_and_names_its_source_and_date(path):
    warnings = []
    profile = read_profile(path, warnings.append)
    # DirectML registers a GroupNorm in the default domain, where the standard has none.
    assert [line for line in warnings if not re.search(r"directml.*GroupNorm", line)] == []
    assert profile == resolve_backend(path.stem)
    assert profile.name == path.stem and profile.title and profile.source
    assert re.search(r"\d{4}-\d\d-\d\d", profile.date)
