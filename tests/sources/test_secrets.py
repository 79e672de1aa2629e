"""What signs an address is sent to its server, and goes nowhere else."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onnxcov.base.privacy import without_secrets
from tests.sources.samples import held, light, ops_by_model, write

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


def signed(url, number=1):
    return url.replace("//", f"//me:SECRET{number}@") + f"?sig=SECRET{number}"


def leaks(*outcomes):
    files = (path for path in Path().rglob("*") if path.is_file() and path.stem != "list")
    texts = [outcome.out + outcome.err for outcome in outcomes]
    texts += [str(path) + path.read_text("latin-1") for path in files]
    return [text[:300] for text in texts if "SECRET" in text]


def test_a_new_signature_is_not_a_new_model(cli, hub):
    url, outcomes = hub.put("m.onnx", light()), []
    for number in (1, 2):
        outcomes.append(cli("scan", "--append", signed(url, number), "--format=json"))
        assert list(ops_by_model(outcomes[-1])) == ["m.onnx"]
        outcomes.append(cli("fetch", signed(url, number), "--to", "out", "--format=json"))
        assert "SECRET" in hub.requests[-1].path and "Authorization" in hub.requests[-1].headers
    assert [(model["status"], model["location"]) for model in outcomes[-1].json["models"]] == [
        ("present", url)
    ]
    assert not leaks(*outcomes)


def test_a_query_that_picks_the_file_makes_another(cli, hub):
    url = hub.put("get", light())
    assert len(ops_by_model(cli("scan", url + "?id=1", url + "?id=2", "--format=json"))) == 2
    assert cli("fetch", url + "?id=1", "--to", "out").code == 0
    assert cli("fetch", url + "?id=2", "--to", "out").refused("another address")
    assert cli("scan", without_secrets(url + "?odd=1")).refused("digest")
    assert list(held()) == ["get.onnx"]


@pytest.mark.parametrize("verb", [("scan",), ("fetch", "--to", "out")], ids=["scan", "fetch"])
def test_no_mistake_quotes_a_secret(cli, hub, verb):
    url, gone = signed(hub.put("m.onnx", light())), signed(hub.url + "/gone.onnx")
    bare = url.removeprefix("http://")
    typed = [[gone], [url, gone], [url.replace("http", "ftp")], [bare], ["--manifest", url]]
    typed += [[option, url] for option in ("--timeout", "--jobs", "--format")]
    lists = [
        f"- url: {url}\n- url: {gone}",
        f"- {bare}",
        f"- url: {url}\n  weight: 1\n- url: {url}2\n  weight: 2",
        f"- url: {url}\n  sha256: {url}",
        f"mirrors: ['{bare}']\nmodels: [m.onnx]",
        f"mirrors: ['{gone.replace('gone.onnx', '{path}')}']\nmodels: [m.onnx, gone.onnx]",
    ]
    outcomes = [cli(*verb, "--format=json", *arguments) for arguments in typed]
    outcomes += [cli(*verb, write("list.yaml", text), "--format=json") for text in lists]
    assert not leaks(*outcomes)


def test_nor_do_the_hub_s_address_a_redirect_or_a_proxy(cli, hub, other, monkeypatch):
    def sign(reply):
        reply.headers["Location"] = signed(other.url + "/gone")

    monkeypatch.setenv("HF_ENDPOINT", hub.url.replace("//", "//me:SECRET@"))
    hub.put("m.onnx", light())
    manifest = write("list.yaml", "mirrors: ['{hub}/{path}']\nmodels: [m.onnx]")
    outcomes = [cli("scan", manifest), cli("fetch", manifest, "--to", "out", "--format=json")]
    hub.cdn = other
    hub.spoil("m.onnx", sign)
    outcomes.append(cli("scan", manifest))
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.delenv("NO_PROXY", raising=False)
    monkeypatch.setenv("http_proxy", "http://me:SECRET@127.0.0.1:port")
    outcomes.append(cli("scan", manifest))
    assert [outcome.code for outcome in outcomes] == [0, 0, 2, 2]
    assert not leaks(*outcomes)
