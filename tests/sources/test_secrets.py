"""What signs an address is sent to its server, and goes nowhere else."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onnxcov.sources.kinds import without_secrets

URL = "https://h.example/m.onnx"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("https://me:SECRET@h.example/m.onnx#SECRET", URL),
        ("https://SECRET@h.example/m.onnx;jsessionid=SECRET", URL),
        ("https://me@work:SE CR@ET@h.example/m.onnx", URL),
        ("https://me:SE/CR#ET@h.example/m.onnx", URL),
        (
            URL + "?X-Amz-Credential=SECRET&X-Amz-Date=1&versionId=7&X-Amz-Signature=SECRET",
            URL + "?versionId=7",
        ),
        (URL + "?sv=1&se=2031-01-01T00:00Z&sr=b&sp=r&sig=SECRET.", URL),
        (URL + "?response-content-disposition=inline; filename=m&Signature=SECRET", URL),
        ("https://h.example/my model.onnx?token=SECRET", "https://h.example/my model.onnx"),
        ("https://h.example/get?id=1&api_key=SECRET", "https://h.example/get?id=1"),
        (f"{URL}?sig=SECRET: taken by '{URL}?sig=SECRET', it seems", f"{URL}: taken by '{URL}', it seems"),
        (
            "https:/me:SECRET@h.example/a.yaml?sig=SECRET: no such file",
            "https:/h.example/a.yaml: no such file",
        ),
        ("socks5://me:SECRET@proxy:1080", "socks5://proxy:1080"),
    ],
)
def test_an_address_loses_its_secrets(text, shown):
    assert without_secrets(text) == shown


@pytest.mark.parametrize(
    "text",
    [
        "hf:a/b@v1:m?.onnx",
        "hf://a/b@v1:m?.onnx",
        "/data/a@b/m.onnx?sig=1#2",
        "http://h.example:80/a@v1/m.onnx?download=true",
        "http://[::1]:80/a@v1/m.onnx",
        "http://h.example:80: ask me@h.example; did you mean m.onnx?",
        "must start with http:// or https://",
    ],
)
def test_other_text_is_left_alone(text):
    assert without_secrets(text) == text


@pytest.mark.parametrize("query", ["m.onnx?odd={}", "m.onnx?{}", "get?token={}", "get?id=1&key={}.onnx"])
def test_what_may_be_secret_or_pick_the_file_is_hidden_but_told_apart(query):
    one, two = (without_secrets("https://h.example/" + query.format(f"SECRET{n}")) for n in (1, 2))
    assert one != two
    assert "SECRET" not in one + two
    assert without_secrets(one) == one


@given(
    st.lists(st.sampled_from(["h", "/m.onnx", "/get", ":80"])),
    st.lists(st.sampled_from(["id=1", "id=a:b", "sig=x", "token=x", "odd=1", "x", ""])),
    st.sampled_from(["{}", "{}: gone", "see '{}'.", "{0}, {0} + {0}"]),
)
def test_a_second_pass_changes_nothing(path, query, sentence):
    once = without_secrets(sentence.format(f"http://a:b@h{''.join(path)}?{'&'.join(query)}"))
    assert without_secrets(once) == once
