import pytest

from onnxcov.base.workers import Pool
from onnxcov.census.loading import load_census
from onnxcov.testcases.records import CutOptions
from onnxcov.testcases.suite import cut_suite
from tests.conformance.corpora import scan


@pytest.fixture
def cut(cli, tmp_path):
    """Scans the models and cuts them: `cut(CutOptions(per_use=1), net=model)`."""

    def call(cutting=None, **models):
        scan(cli, **models)
        (tmp_path / "cases").mkdir()
        census = load_census("onnxcov.db")
        return cut_suite(
            census.title, census.models, cutting or CutOptions(), tmp_path / "cases", Pool(1, 300)
        )

    return call
