"""What holds for every verb."""

import ctypes
import gc
import importlib
import json
import multiprocessing
import os
import re
import shlex
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import click
import psutil
import pytest

from onnxcov.base.optional import can_fork, import_onnxruntime
from onnxcov.cli import main
from onnxcov.executor.kernels import all_kernels
from onnxcov.render.wrapping import wrapped
from tests.models import chain, parse, save
from tests.places import ROOT
from tests.sources.server import Server

LINES = {
    "fetch": "fetch hf:a/b --to fetched",
    "scan": "scan models",
    "hist": "hist",
    "plan": "plan --target 90%",
    "roadmap": "roadmap --target 90%",
    "verify": "verify",
    "backends list": "backends list",
    "backends show": "backends show ours.txt",
    "backends import": "backends import ours.txt -o ours.yaml",
    "check": "check -b ours.txt",
    "conform": "conform --on reference --no-probe --save-profile measured.yaml",
    "lower": "lower models/neg.onnx -b ours.txt -o lowered.onnx",
    "ops": "ops Relu -b ours.txt",
    "component": "component Relu -o cases",
    "report": "report -b ours.txt -o site --format html --format json",
}
CONTRACT = {
    "scan": {"models": [{"name": str, "ops": dict}], "failed": [{"name": str, "reason": str}]},
    "hist": {"total": int, "ops": [{"op": str, "models": int, "nodes": int}]},
    "plan": {"total": int, "strategy": str, "proven": bool, "steps": [{"op": str, "covered": int}]},
    "verify": {"total": int, "models": [{"name": str, "status": str, "kernels": list}]},
    "backends show": {"ops": [{"op": str, "status": str}]},
    "check": {
        "total": int,
        "covered": int,
        "models": [{"name": str, "covered": bool, "blockers": [{"op": str, "reason": str}]}],
    },
    "conform": {
        "runtimes": [
            {
                "name": str,
                "ops": [
                    {"op": str}
                    | dict.fromkeys(("version", "passed", "failed", "skipped", "crashed", "hung"), int)
                ],
            }
        ]
    },
}
CONTEXT = click.Context(main.cli, **main.cli.context_settings)
ODD = "a b\x1b[31m\n\N{LATIN SMALL LETTER E WITH ACUTE}"
NOT_UTF8 = os.fsdecode(b"caf\xe9")
SET_SECUREBITS, NO_SETUID_FIXUP = 28, 4
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


def command_of(verb):
    command = main.cli
    for word in verb.split():
        command = command.get_command(CONTEXT, word)
    return command


def options_of(verb):
    return {flag: option for option in command_of(verb).params for flag in option.opts if flag[0] == "-"}


def having(flag):
    return [verb for verb in LINES if flag in options_of(verb)]


def words(verb):
    return LINES[verb].split()


def without(flag, verb):
    """The verb's line, free to be given the option, which is refused twice."""
    return re.sub(rf" {flag} \S+", "", LINES[verb]).split()


def in_json(verb):
    return words(verb) + ([] if verb in ("report", "backends import") else ["--format", "json"])


def each(verbs):
    return pytest.mark.parametrize("verb", list(verbs))


def refused(result, *said):
    return result.refused(*said) and result.out == "" and len(result.err.splitlines()) == 1


@pytest.fixture(autouse=True)
def hub(request, monkeypatch):
    """The Hub for tests that fetch. The others go without its thread, so that workers can be forked."""
    if not re.search("fetch|hash_seed", request.node.name):
        yield
        return
    with Server() as server:
        server.publish("a/b", {"model.onnx": chain("Relu").SerializeToString()})
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("HF_TOKEN", raising=False)
        yield
    gc.collect()  # closes the connections that were kept alive, and so ends their threads


def fork_workers(set_attribute):
    """A spawned worker costs seconds of imports. The tests of Ctrl-C start them as the product does."""
    if sys.platform == "linux" and can_fork():
        for module in (
            "onnxcov.verification.single_model",
            "onnxcov.verification.lower_worker",
            "onnx.reference.ops",
        ):
            importlib.import_module(module)
        all_kernels()
        import_onnxruntime()
        forking = multiprocessing.get_context("fork")
        set_attribute(multiprocessing, "get_context", lambda _method: forking)


@pytest.fixture
def project(cli, monkeypatch):
    """A folder with three scanned models and a list of operators that covers one of them."""
    fork_workers(monkeypatch.setattr)
    save(chain("Relu"), "models/relu.onnx")
    save(chain("Relu", "Neg"), "models/neg.onnx")
    save(chain("Abs", "Exp", "Sin"), f"models/{ODD}.onnx")
    Path("ours.txt").write_text("Relu\nMul\n")
    assert cli("scan", "models", "-j", 1).code == 0


@pytest.fixture
def permissions_hold():
    """Root gives up its right to ignore the modes of files, for the length of a test."""
    if os.geteuid():
        yield
        return
    libc, header, held = ctypes.CDLL(None), (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    assert libc.capget(header, held) == 0
    assert libc.capset(header, (ctypes.c_uint32 * 6)(held[0] & ~0b110, *held[1:])) == 0
    assert libc.prctl(SET_SECUREBITS, NO_SETUID_FIXUP, 0, 0, 0) == 0  # or `os.access` would take it back
    yield
    assert libc.prctl(SET_SECUREBITS, 0, 0, 0, 0) == libc.capset(header, held) == 0


# Help


def test_every_verb_is_tried_here():
    assert {verb.split()[0] for verb in LINES} == set(main.VERBS)
    assert {f"backends {name}" for name in command_of("backends").commands} <= LINES.keys()


@each(["", "backends"])
def test_no_summary_is_cut_off(cli, monkeypatch, verb):
    monkeypatch.setenv("COLUMNS", "80")
    listing = cli(*verb.split(), "--help").out.partition("Commands:")[2]
    assert listing and "..." not in listing


@each(["", "backends", *LINES])
def test_help_has_examples_that_parse(cli, verb):
    shown = cli(*verb.split(), "-h")
    assert (shown.code, shown.err) == (0, "")
    assert max(map(len, shown.out.splitlines())) <= 100
    examples = re.findall(r"^ {4}onnxcov (.+)", shown.out.partition("Example:")[2], re.MULTILINE)
    assert examples and all(example.startswith(verb) for example in examples)
    for example in examples:
        parse_line(example)


def parse_line(line):
    """Raises on an unknown flag or a bad value. The files that it names are made up first."""
    arguments = shlex.split(line)
    verb = " ".join(arguments[: 2 if arguments[0] == "backends" else 1])
    for word in arguments:
        if re.fullmatch(r"\w+\.onnx", word):
            Path(word).touch()
        elif word.startswith("kit/"):
            Path(word).mkdir(parents=True, exist_ok=True)
    command_of(verb).make_context(verb, arguments[len(verb.split()) :], CONTEXT)


@each(LINES)
def test_every_option_is_explained(verb):
    for flag, option in options_of(verb).items():
        assert re.match(r"[A-Za-z].*\.( |$)", option.help or ""), flag
        assert option.is_flag or option.make_metavar(CONTEXT) not in ("TEXT", "INTEGER"), flag


def test_a_flag_has_one_spelling_and_one_wording():
    # These say what they apply to, or take another kind of value, from verb to verb.
    own_wording = {"--timeout", "--memory", "--strict", "--fail-under", "--opset", "--census", "--failures"}
    own_wording |= {"-b", "--backend", "--baseline", "--manifest"}
    own_value = {"-o", "--output", "--format", "--by", "--all", "--on"}
    seen = defaultdict(set)
    for verb in LINES:
        for flag, option in options_of(verb).items():
            wording = "" if flag in own_wording else option.help.removesuffix(" Repeat it to compare.")
            value = () if flag in own_value else (option.make_metavar(CONTEXT), wording)
            seen[flag].add((tuple(option.opts), *value))
    assert {flag: forms for flag, forms in seen.items() if len(forms) > 1} == {}


@pytest.mark.parametrize("flag", ["--timeout", "--memory", "-j", "--dim", "--fail-under", "--select"])
def test_a_flag_takes_the_same_values_everywhere(flag):
    parsers = [command_of(verb).fields[options_of(verb)[flag].name].option.parse for verb in having(flag)]
    assert len(parsers) > 1 and len(set(parsers)) == 1


def test_flags_that_belong_together_come_together():
    assert having("--select") == having("--skip")
    assert set(having("--census")) <= set(having("--select"))
    counting = {"scan", "check"}  # they count costs at those sizes, and run nothing
    assert set(having("--dim")) - counting == set(having("--memory")) <= set(having("--timeout"))


# Results


@each(LINES)
def test_a_result_suggests_a_next_step_that_works(cli, project, verb):
    result = cli(*words(verb))
    assert result.code == 0, result.err
    assert bool(result.out) == (verb != "backends import")
    assert not re.search(r"^(Next|Wrote)", result.out, re.MULTILINE)
    assert "\x1b" not in result.out + result.err
    (hint,) = re.findall(r"^Next[^:]*: (.+)", result.err, re.MULTILINE)
    program, *arguments = shlex.split(hint.replace("RUNTIME", "reference"))
    assert Path(*arguments).is_file() if program == "open" else cli(*arguments).code == 0


def test_the_hint_for_named_models_leaves_the_census_alone(cli, project):
    hint = cli("check", "models/neg.onnx", "-b", "ours.txt").err.splitlines()[-1].partition(": ")[2]
    results = [cli(*shlex.split(line)[1:]) for line in hint.split(" && ")]
    assert "by adding Neg" in results[-1].out
    assert cli("hist", "--format", "json").json["total"] == 3


def test_lower_suggests_a_second_pass_where_the_first_revealed_types(cli, project):
    text = "g (float[2] x) => (float[2] y) { t = com.microsoft.Gelu(x)  y = Gelu(t) }"
    save(parse(text, 20, **{"com.microsoft": 1}), "gelus.onnx")
    Path("ours.txt").write_text("Add, Div, Erf, Mul")
    first = cli("lower", "gelus.onnx", "-b", "ours.txt", "-o", "once.onnx")
    assert first.code == 1
    assert first.err.endswith(f": onnxcov {(hint := 'lower once.onnx --backend ours.txt -o once-2.onnx')}\n")
    assert cli(*hint.split()).code == 0


def test_hints_do_not_lead_in_a_circle(cli, project):
    cli("verify")
    assert cli("roadmap").err.endswith(": onnxcov report -o report\n")


def test_without_a_census_the_hints_name_the_zoo(cli):
    assert cli("backends", "show", "nnapi").err.endswith("onnxcov check --backend nnapi --census zoo\n")


def assert_shape(data, shape):
    if isinstance(shape, dict):
        for key, inner in shape.items():
            assert_shape(data[key], inner)
    elif isinstance(shape, list):
        assert isinstance(data, list)
        for item in data:
            assert_shape(item, shape[0])
    else:
        assert type(data) is shape


@each(verb for verb in having("--format") if verb != "report")
def test_json_is_all_that_is_printed_and_has_the_promised_keys(cli, project, verb):
    Path("models/broken.onnx").write_text("no model")
    data = json.loads(cli(*in_json(verb)).out, parse_constant=pytest.fail)
    assert isinstance(data, dict)
    assert_shape(data, CONTRACT.get(verb, {}))
    assert all(data[key] for key, shape in CONTRACT.get(verb, {}).items() if isinstance(shape, list))


RESULT_FILES = [verb for verb in having("-o") if " -o " not in LINES[verb]]


@each(RESULT_FILES)
def test_the_ending_of_a_file_picks_the_format(cli, project, verb):
    assert cli(*words(verb), "-o", "new/result.JSON").out == ""
    assert json.loads(Path("new/result.JSON").read_text())


def test_other_ways_to_name_the_result(cli, project):
    as_csv = cli("hist", "--format", "csv").out
    Path("link.json").symlink_to("real.json")
    Path("real.json").touch()
    cli("hist", "--format", "csv", "-o", "link.json")
    assert Path("real.json").read_text() == as_csv == cli("hist", "--format", "csv", "-o", "-").out
    cli("hist", "-o", "hist.yaml")
    assert Path("hist.yaml").read_text().startswith("'Relu'")


def test_text_is_wrapped_on_a_terminal_alone(cli, project, monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    piped, as_json = cli("plan").out, cli("roadmap", "--format", "json").out
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    shown = cli("plan").out
    assert max(map(len, shown.splitlines())) <= 60 < max(map(len, piped.splitlines()))
    assert shown.split() == piped.split()
    assert cli("roadmap", "--format", "json").out == as_json


def test_a_wrapped_cell_stays_in_its_column():
    lines = wrapped(f"Conv  partial  {'word ' * 9}end\n\nshort\n", 50).splitlines()
    assert lines == [f"Conv  partial  {'word ' * 6}word", f"{' ' * 15}word word end", "", "short"]
    assert wrapped(path := f"try on  {'folder/' * 9} (1 kB)\n", 50) == path


ALL_IN_ONE_PROCESS = """
import json, sys
from onnxcov.cli.main import run
from tests.test_command_line import fork_workers
fork_workers(setattr)
sys.exit(max(run(line) for line in json.loads(sys.argv[1])))
"""


def test_output_depends_on_neither_hash_seed_nor_locale(project, tmp_path):
    save(parse("g (float[4] x) => (float[4] y) { a = Cos(x) b = Tanh(a) y = Add(a, b) }"), "models/tie.onnx")
    lines = json.dumps([*map(in_json, LINES), words("roadmap"), words("check"), words("plan")])
    shutil.copytree(tmp_path, start := tmp_path.with_name(f"{tmp_path.name}-start"))
    runs = []
    for seed, locale in (("1", "C.UTF-8"), ("2", "C")):
        shutil.copytree(start, folder := tmp_path / "run")
        environment = {**os.environ, "PYTHONHASHSEED": seed, "LANG": locale, "LC_ALL": locale}
        environment["PYTHONPATH"] = str(ROOT)
        command = [sys.executable, "-c", ALL_IN_ONE_PROCESS, lines]
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True)
        assert done.returncode == 0, done.stderr
        # The census and fetch's receipts hold the times of files.
        results = (p for p in folder.rglob("*") if p.suffix != ".db" and "fetched" not in p.parts)
        files = {path: path.read_bytes() for path in results if path.is_file()}
        runs.append({"printed": done.stdout, **files})
        shutil.rmtree(folder)
    assert runs[0] == runs[1]


# Ending early


@each(verb for verb in LINES if verb != "backends import")
def test_a_reader_that_went_away_ends_it_quietly(cli, project, monkeypatch, verb):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as pipe, Path("notes").open("w") as notes, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", pipe)
        patch.setattr(sys, "stderr", notes)
        code = main.run(words(verb))
    assert code == 141
    assert "error" not in Path("notes").read_text().lower()


def start(*arguments):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    command = [sys.executable, "-m", "onnxcov", *arguments]
    heard = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a shell's background jobs ignore it
    return psutil.Popen(command, text=True, start_new_session=True, preexec_fn=heard, **streams)


def test_nothing_is_flushed_into_a_closed_pipe_at_exit(project):
    process = start("hist")
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == ("", 141)


def has_loaded(process, library):
    with suppress(psutil.Error, OSError):
        return library in Path(f"/proc/{process.pid}/maps").read_text()


MOMENTS = {
    "importing": lambda process: has_loaded(process, "numpy"),
    "a worker starts": lambda process: any("spawn_main" in " ".join(p.cmdline()) for p in process.children()),
    "a worker runs": lambda process: any(os.getpgid(p.pid) == p.pid for p in process.children()),
}


@linux_only
@pytest.mark.parametrize(
    ("line", "moment", "number"),
    [
        ("scan slow", "importing", signal.SIGINT),
        ("verify", "a worker runs", signal.SIGINT),
        ("conform --on reference", "a worker runs", signal.SIGINT),
        ("roadmap --kit kit", "a worker runs", signal.SIGTERM),
        ("lower slow/loop.onnx -b ours.txt -o lowered.onnx", "a worker starts", signal.SIGINT),
    ],
)
def test_ctrl_c_ends_it_quietly_and_leaves_nothing(cli, project, tmp_path, monkeypatch, line, moment, number):
    endless = """g (float[4] x) => (float[4] y) <int64 n = {100000000000}, bool go = {1}> {
        y = Loop(n, go, x) <body = b (int64 i, bool c, float[4] v) => (bool d, float[4] w) {
            d = Identity(c)  w = Neg(v) }> }"""
    save(parse(endless), "slow/loop.onnx")
    cli("scan", "slow")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    process, deadline = start(*line.split()), time.monotonic() + 60
    try:
        while not MOMENTS[moment](process):
            assert process.poll() is None and time.monotonic() < deadline
            time.sleep(0.005)
        if moment == "a worker starts":
            time.sleep(0.05)  # until Python has its own handler in place
        workers = process.children(recursive=True)
        os.killpg(process.pid, number)
        _, said = process.communicate(timeout=60)  # which waits for all that hold its pipes
    finally:
        with suppress(psutil.Error):
            process.kill()
    assert (process.returncode, said.strip()) == (128 + number, "")
    assert not [worker for worker in workers if is_alive(worker)]
    assert not list(tmp_path.glob("*onnxcov-*"))
    assert cli("hist").code == 0


def is_alive(process):
    """Multiprocessing's resource tracker ends by itself, a moment after its pipes close."""
    with suppress(psutil.Error):
        return process.status() != psutil.STATUS_ZOMBIE and process.cmdline()


def test_a_fault_of_ours_is_not_taken_for_a_failed_gate():
    script = "from onnxcov.cli import main; main.run = lambda: 1 / 0; main.main()"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 2
    assert "ZeroDivisionError" in done.stderr and "a fault in onnxcov" in done.stderr


# Mistakes


def spoil_a_value(path):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("UPDATE occurrences SET nodes = 'x'")


BAD_CENSUSES = {
    "no such census": Path.unlink,
    "no models": lambda path: path.write_bytes(b""),
    "not an onnxcov census": lambda path: path.write_text("model,op\n" * 100),
    "damaged": lambda path: path.write_bytes(path.read_bytes()[:6000]),
    "delete it": spoil_a_value,
    "folder": lambda path: (path.unlink(), path.mkdir()),
    "permission": lambda path: path.chmod(0),
}


@linux_only
@each(having("--census"))
def test_a_census_that_cannot_be_read(cli, project, permissions_hold, verb):
    for number, (cause, spoil) in enumerate(BAD_CENSUSES.items()):
        if verb != "scan" or cause not in ("no such census", "no models"):
            spoil(Path(shutil.copy("onnxcov.db", name := f"bad{number}.db")))
            result = cli(*words(verb), "--census", name)
            assert refused(result, name, cause), result
    assert refused(cli(*words(verb), "--census", ""), "--census", "empty")


@linux_only
@each(having("--census"))
def test_a_census_that_is_read_only(cli, project, permissions_hold, verb):
    Path("onnxcov.db").chmod(0o444)
    result = cli(*words(verb))
    assert refused(result, "onnxcov.db", "read-only") if verb == "scan" else result.code == 0
    assert ("not kept" in result.err) == (verb == "verify")


@each(["roadmap", "verify", "check", "conform", "report"])
def test_from_another_folder_and_once_the_models_are_gone(cli, project, monkeypatch, verb):
    Path("elsewhere").mkdir()
    shutil.copy("ours.txt", "elsewhere")
    monkeypatch.chdir("elsewhere")
    line = [*words(verb), "--census", "../onnxcov.db", "--select", "neg.onnx"]
    assert cli(*line).code == 0
    Path("../models").rename("../moved")
    result = cli(*line)
    assert result.code == {"verify": 1, "conform": 2}.get(verb, 0)
    assert not result.code or "scan" in result.out + result.err


WRITTEN = ("-o", "--to", "--plot", "--kit", "--save-cases", "--save-profile", "--history")


@linux_only
@pytest.mark.parametrize(("verb", "flag"), [(verb, flag) for flag in WRITTEN for verb in having(flag)])
def test_a_place_that_cannot_be_written(cli, permissions_hold, verb, flag):
    """There is no census here, so each is refused before any work."""
    save(chain("Neg"), "models/neg.onnx")
    Path("locked").mkdir(0o555)
    Path("file").touch()
    wrong_kind = "file" if options_of(verb)[flag].metavar == "DIR" else "locked"
    causes = {"locked/x": "permission", "file/x": "not a folder", "": "empty", wrong_kind: wrong_kind}
    for place, cause in causes.items():
        result = cli(*without(flag, verb), flag, place)
        assert refused(result, flag, cause), result


@each([verb for verb in RESULT_FILES if verb in having("--census")] + ["lower"])
def test_a_result_never_replaces_an_input(cli, project, verb):
    assert refused(cli(*without("-o", verb), "-o", "onnxcov.db"), "onnxcov.db", "another name")
    if verb in having("-b"):
        backend = [] if "-b" in words(verb) else ["-b", "ours.txt"]
        assert refused(cli(*without("-o", verb), *backend, "-o", "./ours.txt"), "own input ours.txt")


@pytest.mark.parametrize(
    "line",
    [
        *(f"{LINES[verb]} --manifest models" for verb in having("--manifest")),
        *(f"plan {flag} models" for flag in ("-b", "--have", "--never", "--costs", "--weights")),
        "check -b ours.txt --baseline models",
        "report -o site --conformance models",
        "backends show models",
        "backends import models",
        "lower -b ours.txt -o lowered.onnx models",
        "conform --on reference --cases ours.txt",
        "verify --inputs ours.txt",
    ],
)
def test_a_folder_for_a_file_and_the_reverse(cli, project, line):
    assert refused(cli(*line.split()), line.split()[-1])


NUMBERS = (
    *("--timeout", "--time-limit", "--memory", "--max-size", "--case-size", "-j", "--per-use", "--dim"),
    *("--target", "--budget", "--fail-under", "--opset", "--min-opset", "--max-opset", "--shape"),
)


@pytest.mark.parametrize(("verb", "flag"), [(verb, flag) for flag in NUMBERS for verb in having(flag)])
def test_odd_numbers(cli, verb, flag):
    zero = ["0"] if flag in ("--timeout", "--memory", "-j", "--per-use", "--opset", "--shape") else []
    for number in ("nan", "inf", "-1", "", "many", "1e999", "9" * 5000, *zero):
        result = cli(*without(flag, verb), f"{max(options_of(verb)[flag].opts, key=len)}={number}")
        assert refused(result, flag), result


def test_more_memory_than_there_can_be_is_no_limit(cli, project):
    assert cli("verify", "--memory", "99999999999TB").code == 0


@linux_only
@pytest.mark.parametrize("name", [ODD, NOT_UTF8], ids=["control characters", "not UTF-8"])
@each(LINES)
def test_odd_names_of_files(cli, project, verb, name):
    shutil.copy("ours.txt", f"{name}.txt")
    shutil.copy("onnxcov.db", f"{name}.db")
    line = [re.sub(r"^(ours|fetched|measured|lowered|cases|site)", lambda _: name, w) for w in words(verb)]
    extras = {"--census": f"{name}.db", "--skip": f"{name}x", "--label": name, "--plot": f"{name}.svg"}
    result = cli(*line, *(word for pair in extras.items() if verb in having(pair[0]) for word in pair))
    assert refused(result, "UTF-8") if (verb, name) == ("lower", NOT_UTF8) else result.code == 0, result.err
    assert "\x1b" not in result.out + result.err


@linux_only
def test_a_model_whose_name_is_not_utf8_is_left_out_alone(cli, project):
    save(chain("Relu"), f"models/{NOT_UTF8}.onnx")
    found = cli("scan", "models", "--format", "json").json
    assert (len(found["models"]), ["UTF-8" in failure["reason"] for failure in found["failed"]]) == (
        3,
        [True],
    )
