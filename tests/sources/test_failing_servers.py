"""Whatever a server does: never a wrong file under its final name, never a failed model counted."""

import time

import pytest

from onnxcov.census.loading import load_census
from tests.sources.samples import heavy, held, light, ops_by_model, pointer_to, sha256, write
from tests.sources.server import Reply, closed_port, cut, flipped, status

MODEL, OPS = heavy(), {"Add": 4, "Relu": 1}
FETCH, SCAN = ("fetch", "--to", "out"), ("scan", "--format", "json")
BOTH = pytest.mark.parametrize("verb", [FETCH, SCAN], ids=["fetch", "scan"])

LASTING = {
    "401": (status(401), "HF_TOKEN"),
    "404": (status(404), "HTTP 404"),
    "429": (status(429), "HTTP 429"),
    "503": (status(503), "HTTP 503"),
    "stall": (cut(0, stall=True), "sent nothing for 0.2 s"),
    "cut": (cut(10), "cut the connection"),
    "pointer": (lambda _: Reply(200, pointer_to(MODEL)), "Git LFS pointer"),
    "another file": (lambda _: Reply(200, light("Abs")), "are listed"),
    "wrong bytes": (lambda _: Reply(200, heavy(seed=1)), "checksum"),
    "endless body": (
        lambda _: Reply(200, MODEL * 3, {"Content-Length": None}, 10**9),
        "more than the expected",
    ),
    "redirect loop": (status(302, Location="bad.onnx"), "redirects more than"),
    "redirect to a file": (status(302, Location="file:///model.onnx"), "not a web address"),
}
PASSING = {
    "429": status(429),
    "500": status(500),
    "stall": cut(1000, stall=True),
    "cut": cut(1000),
}


@pytest.mark.parametrize(("fault", "cause"), LASTING.values(), ids=LASTING)
def test_a_lasting_fault_costs_its_model_alone(cli, hub, fault, cause):
    hub.publish("a/b", {"bad.onnx": MODEL, "good.onnx": MODEL})
    hub.spoil("bad.onnx", fault)
    impatient = ("--timeout", "0.2") if "nothing" in cause else ()
    fetched = cli(*FETCH, "hf:a/b", *impatient)
    assert fetched.code == 1
    assert "failed a/b/bad.onnx" in fetched.out
    assert cause in fetched.out
    assert held() == {"a/b/good.onnx": MODEL}
    assert len(hub.asked("bad.onnx")) <= 11

    scanned = cli(*SCAN, "hf:a/b", *impatient)
    assert ops_by_model(scanned) == {"a/b/good.onnx": OPS}
    assert [(f["name"], cause in f["reason"]) for f in scanned.json["failed"]] == [("a/b/bad.onnx", True)]

    hub.faults.clear()
    assert cli(*FETCH, "hf:a/b").out == "2 models: 1 fetched, 1 already there\n"
    assert held() == {"a/b/good.onnx": MODEL, "a/b/bad.onnx": MODEL}
    assert len(ops_by_model(cli(*SCAN, "hf:a/b"))) == 2


@pytest.mark.parametrize("fault", PASSING.values(), ids=PASSING)
def test_a_passing_fault_is_retried(cli, hub, fault):
    hub.publish("a/b", {"m.onnx": MODEL})
    hub.spoil("m.onnx", fault, times=2)
    assert cli(*FETCH, "hf:a/b", "--timeout", "0.5").code == 0
    assert held() == {"a/b/m.onnx": MODEL}
    hub.spoil("m.onnx", fault, times=1)
    assert ops_by_model(cli(*SCAN, "hf:a/b", "--timeout", "0.5")) == {"a/b/m.onnx": OPS}


@pytest.mark.parametrize(
    "header", [{"RateLimit": '"api";r=0;t=1'}, {"Retry_After": "1"}], ids=["hub", "http"]
)
def test_a_rate_limit_is_waited_out(cli, hub, header):
    hub.publish("a/b", {"m.onnx": light()})
    times = []
    hub.spoil("api/", lambda _: times.append(time.monotonic()))
    hub.spoil("api/", status(429, **header), times=1)
    assert "waiting 1 s" in cli(*FETCH, "hf:a/b").err
    assert times[1] - times[0] >= 1
    assert held() == {"a/b/m.onnx": light()}


@BOTH
def test_a_rate_limit_of_hours_is_not(cli, hub, verb):
    hub.spoil("api/", status(429, Retry_After="7200"))
    assert cli(*verb, "hf:a/b").refused("7,200 s", "later")


@BOTH
def test_a_missing_repository_answers_401(cli, verb):
    assert cli(*verb, "hf:a/typo").refused("hf:a/typo", "missing, private or gated")


@BOTH
@pytest.mark.parametrize("body", [b"<html>", b'{"error": 1}', b"[" * 100_000], ids=["html", "object", "deep"])
def test_a_listing_that_is_none(cli, hub, verb, body):
    hub.spoil("api/", lambda _: Reply(200, body))
    assert cli(*verb, "hf:a/b").refused("does not answer with a listing")


def test_pages_that_never_end(cli, hub):
    hub.spoil("api/", lambda _: Reply(200, b"[]", {"Link": '<again>; rel="next"'}))
    assert cli(*FETCH, "hf:a/b").refused("never end")


@BOTH
@pytest.mark.parametrize("source", ["hf:a/b", "hf:a", "zoo:validated/*", "{}/m.onnx"])
def test_with_no_network_there_is_one_line(cli, monkeypatch, verb, source):
    with closed_port() as address:
        monkeypatch.setenv("HF_ENDPOINT", address)
        outcome = cli(*verb, source.format(address), *["--select", "*mnist*"] * source.startswith("zoo"))
    assert outcome.refused("cannot reach 127.0.0.1", "network")
    assert not outcome.out
    assert not held(".")


@BOTH
def test_the_token_goes_to_the_hub_alone(cli, hub, other, monkeypatch, verb):
    monkeypatch.setenv("HF_TOKEN", "hf_secret")
    hub.cdn = other
    hub.publish("a/b", {"m.onnx": MODEL})
    outcome = cli(*verb, "hf:a/b", other.put("direct.onnx", MODEL))
    assert outcome.code == 0
    assert {request.headers.get("Authorization") for request in hub.requests} == {"Bearer hf_secret"}
    assert other.asked("blobs/")
    assert not [request for request in other.requests if "hf_secret" in str(request)]
    # A scan asks again without its Range. Further ranges go to where that redirected.
    assert len(hub.asked("resolve/")) == (2 if verb[0] == "scan" else 1)
    assert not [content for content in held(".").values() if b"hf_secret" in content]


def test_nor_does_it_follow_a_listing_to_another_host(cli, hub, other, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_secret")
    hub.publish("a/b", {"m.onnx": light()})
    hub.spoil("api/", lambda reply: reply.headers.update(Link=f'<{other.put("page", b"[]")}>; rel="next"'))
    assert cli(*FETCH, "hf:a/b").code == 0
    assert [request.headers.get("Authorization") for request in other.requests] == [None]


def test_an_expired_redirect_is_asked_for_again(cli, hub, other):
    hub.cdn = other
    hub.publish("a/b", {"m.onnx": MODEL})
    other.spoil("blobs/", status(403), after=1, times=1)
    assert ops_by_model(cli(*SCAN, "hf:a/b")) == {"a/b/m.onnx": OPS}


@BOTH
@pytest.mark.parametrize("body", [pointer_to(MODEL), b"<!DOCTYPE html>Sign in", b"", MODEL[:-9000]], ids=len)
def test_with_no_checksum_the_body_must_at_least_be_a_model(cli, hub, verb, body):
    assert cli(*verb, hub.put("m.onnx", body)).refused("m.onnx")
    assert not held(".")


def test_one_wrong_byte_sends_a_download_to_the_next_mirror(cli, hub, other):
    urls = [hub.put("m.onnx", MODEL), other.put("m.onnx", MODEL)]
    hub.spoil("m.onnx", flipped)
    with closed_port() as address:
        write("list.yaml", f"- url: {[f'{address}/m.onnx', *urls]}\n  sha256: {sha256(MODEL)}")
        assert cli(*FETCH, "list.yaml").code == 0
    assert held() == {"m.onnx": MODEL}


@pytest.mark.parametrize("etags", [True, False])
def test_a_file_that_changes_between_ranges_is_not_counted(cli, hub, etags):
    hub.etags = etags
    url = hub.put("m.onnx", MODEL)
    hub.spoil("m.onnx", lambda _: hub.files.update({"m.onnx": heavy("Tanh")}), after=1, times=1)
    assert cli(*SCAN, url).refused("changed while it was read")
    assert ops_by_model(cli(*SCAN, url)) == {"m.onnx": {"Add": 4, "Tanh": 1}}


@pytest.mark.parametrize("etags", [True, False])
def test_parts_of_two_states_of_a_file_are_never_joined(cli, hub, etags):
    hub.etags = etags
    url, newer = hub.put("m.onnx", MODEL), heavy(seed=1)
    hub.spoil("m.onnx", cut(200_000), after=1, times=1)
    hub.spoil("m.onnx", lambda _: hub.files.update({"m.onnx": newer}), after=1, times=1)
    assert cli(*FETCH, url).code == 0
    assert held() == {"m.onnx": newer}


def test_a_file_that_changed_since_its_listing_is_not_counted(cli, hub, other):
    hub.cdn = other
    hub.publish("a/b", {"m.onnx": MODEL})
    hub.spoil("api/", lambda _: hub.publish("a/b", {"m.onnx": heavy("Tanh")}), times=1)
    assert cli(*SCAN, "hf:a/b").refused("another checksum")


@pytest.mark.parametrize("deep", [(), ("--deep",)])
def test_a_server_that_ignores_range_gives_the_right_answer(cli, hub, deep):
    hub.ranges = False
    hub.publish("a/b", {"m.onnx": MODEL})
    assert ops_by_model(cli(*SCAN, "hf:a/b", *deep)) == {"a/b/m.onnx": OPS}
    assert len(hub.asked("m.onnx")) == 1


def test_a_server_that_ignores_range_only_later(cli, hub):
    hub.publish("a/b", {"m.onnx": MODEL})
    hub.spoil("m.onnx", lambda _: setattr(hub, "ranges", False))
    assert ops_by_model(cli(*SCAN, "hf:a/b")) == {"a/b/m.onnx": OPS}


def test_a_download_starts_over_where_range_is_ignored(cli, hub):
    hub.ranges = False
    hub.publish("a/b", {"m.onnx": MODEL})
    hub.spoil("m.onnx", cut(200_000), times=1)
    assert cli(*FETCH, "hf:a/b").code == 0
    assert held() == {"a/b/m.onnx": MODEL}


def test_a_connection_that_is_cut_again_and_again_still_gets_there(cli, hub):
    hub.publish("a/b", {"m.onnx": MODEL})
    hub.spoil("m.onnx", cut(50_000))
    assert cli(*FETCH, "hf:a/b").code == 0
    assert held() == {"a/b/m.onnx": MODEL}
    assert sum(request.sent for request in hub.asked("m.onnx")) == len(MODEL)


def test_an_outage_leaves_the_earlier_census(cli, hub):
    url = hub.put("m.onnx", MODEL)
    cli(*SCAN, url)
    hub.spoil("m.onnx", status(503))
    assert cli(*SCAN, url).refused("unchanged", "HTTP 503")
    assert [model.ops for model in load_census().models] == [OPS]
