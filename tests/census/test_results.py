"""A result of `verify` lasts as long as its files are unchanged."""

import os
from pathlib import Path

import numpy as np
import onnx
import pytest

from onnxcov import load_census
from onnxcov.census import scanning, store
from onnxcov.census.freshness import has_changed
from onnxcov.census.records import Verification
from tests.models import chain, save


def verified():
    return [model.name for model in load_census().models if model.verification]


@pytest.fixture(autouse=True)
def verified_corpus(cli):
    save(chain("Relu"), "m/a.onnx")
    model = chain("Abs")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones(1000, np.float32), "w"))
    onnx.save(model, "m/b.onnx", save_as_external_data=True, location="w.bin")
    cli("scan", "m")
    store.save_verifications(
        Path("onnxcov.db"), dict.fromkeys(("a.onnx", "b.onnx"), Verification("verified"))
    )


def new_weights():
    Path("m/w.bin").write_bytes(bytes(4000))
    os.utime("m/w.bin", (1, 1))


def test_it_outlasts_a_narrower_scan_and_an_upgrade(cli, monkeypatch):
    cli("scan", "m", "--select", "a.onnx")
    cli("scan", save(chain("Erf"), "other.onnx"))
    assert verified() == []
    monkeypatch.setattr(scanning, "SCAN_VERSION", "99/99")
    cli("scan", "m")
    assert verified() == ["a.onnx", "b.onnx"]


def test_it_does_not_return_to_a_model_that_changed_meanwhile(cli):
    cli("scan", "m", "--select", "a.onnx")
    new_weights()
    cli("scan", "m")
    assert verified() == ["a.onnx"]


@pytest.mark.parametrize("change", [new_weights, Path("m/w.bin").unlink], ids=["changed", "gone"])
def test_it_goes_with_the_external_weights_with_or_without_a_scan(cli, change):
    change()
    assert [has_changed(model) for model in load_census().models] == [False, True]
    assert verified() == ["a.onnx"]
    cli("scan", "m")
    assert not any(map(has_changed, load_census().models))
    assert verified() == ["a.onnx"]


def test_it_stands_where_the_census_travels_alone():
    Path("m").rename("elsewhere")
    assert verified() == ["a.onnx", "b.onnx"]
