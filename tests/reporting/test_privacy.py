import json
from dataclasses import replace
from pathlib import Path

from onnxcov.census import store
from onnxcov.census.records import Failure, Verification
from onnxcov.render.report.files import FILES
from tests.models import chain, save
from tests.places import ROOT
from tests.reporting.corpora import write_census, write_conformance

ADDRESS = "https://me:PRIVATE@example.com/m.onnx?sig=PRIVATE"


def leaks(*words):
    return [(p.name, w) for p in Path("site").iterdir() for w in words if w.encode() in p.read_bytes()]


def test_no_file_holds_a_path_or_a_secret(cli, tmp_path):
    far = "/builds/PRIVATE"
    for op in ("Relu", "Erf"):
        save(chain(op), f"models/{op}.onnx")
    cli("scan", tmp_path / "models", "-j", 1)
    failed = (Failure(f"{far}/x.onnx", f"cannot open {far}/x.bin"), Failure(ADDRESS, f"{ADDRESS}: 403"))
    store.update(Path("onnxcov.db"), lambda old: replace(old, title=f"{far}/m, {ADDRESS}", failed=failed))
    store.save_verifications(Path("onnxcov.db"), {"Erf.onnx": Verification("error", f"no {tmp_path}/w")})
    for folder in "ab":
        Path(folder).mkdir()
        profile = {"title": f"{far}/t", "source": ADDRESS, "ops": [{"Relu": {"note": f"see {far}/n"}}]}
        Path(folder, "ours.yaml").write_text(json.dumps(profile))
    conformance = write_conformance()
    results = Path("conform.json").read_text().replace("two models", f"{far}/cases")
    Path("conform.json").write_text(results.replace("off by 0.25", f"{far}/run --token=PRIVATE ended"))
    history = json.loads((ROOT / "tests/fixtures/release-1/history.json").read_text())
    history["runs"][0] |= {"corpus": ADDRESS, "backends": {f"{far}/a/o.yaml": 1, f"{far}/b/o.yaml": 2}}
    Path("site").mkdir()
    Path("site/history.json").write_text(json.dumps(history))

    backends = ("-b", tmp_path / "a/ours.yaml", "-b", tmp_path / "b/ours.yaml")
    options = (*backends, *conformance, "--history", "site/history.json", "--label", tmp_path / "run")
    assert cli("report", "-o", "site", *options, "--skip", tmp_path / "big").code == 0
    assert len(list(Path("site").iterdir())) == len(FILES) + 1
    assert leaks("PRIVATE", tmp_path.name) == []
    data = json.loads(Path("site/report.json").read_text())
    assert [backend["name"] for backend in data["backends"]] == ["a/ours.yaml", "b/ours.yaml"]
    assert data["history"][0]["backends"] == {"a/o.yaml": 1, "b/o.yaml": 2}


def test_models_named_by_their_paths_keep_their_places_in_the_plan(cli):
    census = write_census({"/PRIVATE/a/m.onnx": "Relu", "/PRIVATE/b/m.onnx": "Erf Abs"})
    formats = [word for kind in ("html", "json", "csv", "markdown") for word in ("--format", kind)]
    assert (
        cli("report", "-o", "site", *census, *formats, "--budget", 2, "--require", "/PRIVATE/b/*").code == 0
    )
    assert leaks("PRIVATE") == []
    models = json.loads(Path("site/report.json").read_text())["models"]
    assert [(model["name"], model["step"]) for model in models] == [("a/m.onnx", None), ("b/m.onnx", 2)]
