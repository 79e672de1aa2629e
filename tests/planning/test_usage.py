"""What a roadmap says of attributes."""

from onnxcov.census.records import Use
from onnxcov.planning import usage
from onnxcov.planning.usage import Attribute, usage_of
from tests.models import parse, save


def test_an_attribute_that_is_set_to_its_default_is_default_only(cli, tmp_path):
    pool = "y = MaxPool<kernel_shape=[2, 2], ceil_mode=0, pads=[0, 0, 0, 0]>(x)"
    save(
        parse(f"g (float[1, 1, 2, 2] x) => (float[1, 1, 1, 1] y) {{ {pool} }}", 18),
        tmp_path / "models/m.onnx",
    )
    cli("scan", "models", "--jobs", "1")
    assert "ceil_mode, dilations, pads, storage_order, strides (default only)" in cli("roadmap").out


def test_a_default_that_another_version_has_to_set_is_listed_once():
    uses = {Use("Softmax", 11, attributes=()): 1, Use("Softmax", 13, attributes=(("axis", 1),)): 1}
    assert usage_of(uses).attributes == {"axis": Attribute((), True, 1)}


def test_the_work_grows_with_the_attributes_and_not_with_their_square(monkeypatch):
    asked = []
    monkeypatch.setattr(usage, "default_attributes", lambda *key: asked.append(key) or {})
    uses = {Use("com.example.Op", 1, attributes=((f"a{number}", number),)): 1 for number in range(100)}
    assert len(usage_of(uses).attributes) == len(asked) == 100
