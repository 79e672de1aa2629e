import pytest

from onnxcov.base.privacy import public_names, public_text

ADDRESS = "https://me:PRIVATE@example.com/m.onnx?sig=PRIVATE"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("cannot open '/home/me/m/w.bin': gone", "cannot open 'w.bin': gone"),
        ("/onnxruntime_src/core/model.cc:12 failed", "model.cc:12 failed"),
        (r"in C:\Users\me\m.onnx, file:///srv/a/b and \\host\share\c", "in m.onnx, b and c"),
        ("host/m.onnx?v=2&sig=x, n", "host/m.onnx?v=2, n"),
        (f"{ADDRESS}: 403", "https://example.com/m.onnx: 403"),
        ("run --lib=/opt/x/y --token abc s3://me:pw@b/k", "run --lib=y --token … s3://b/k"),
        *(
            (same, same)
            for same in (
                "node /encoder/layer.0/Add differs",
                "If_3/then_branch/Erf_0",
                "https://example.com/home/a.md",
                "N/A, 1 / 2, */a/b.onnx, ../a/b.onnx, hf:a/b:c/d.onnx, <b>x</b>",
                "the token type",
            )
        ),
    ],
)
def test_text(text, shown):
    assert public_text(text) == shown


def test_names_stay_distinct():
    names = [
        "m.onnx",
        "/x/y z/a/m.onnx",
        "/x/b/m.onnx",
        "/w/b/m.onnx",
        "/x/only.onnx",
        "/top",
        "a/plain.onnx",
    ]
    assert list(public_names(names).values()) == ["a/m.onnx", "b/m.onnx", "b/m.onnx (2)", "only.onnx", "top"]
    assert public_text("/a b/c d/models, /e/f/, only g/*", is_name=True) == "models, f/, only g/*"


def test_the_environment_s_secrets_leave_text_and_names(monkeypatch):
    monkeypatch.setenv("CI_TOKEN", "hunter22")
    assert public_text("denied: hunter22") == "denied: ***"
    assert public_names(["a-hunter22"]) == {"a-hunter22": "a-***"}
