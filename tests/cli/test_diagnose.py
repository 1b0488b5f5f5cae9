import csv
import io
import json
import os
import shutil
import signal
import subprocess
import sys

import pytest

from leafdx.cli.app import main
from leafdx.cli.commands import COMMANDS
from leafdx.model.model import SHIPPED

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals, devices or file names")


@pytest.fixture
def field(tmp_path, leaf, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "field").mkdir()
    for name, label in {"1.png": "Tomato___Early_blight", "2.PNG": "Bean___healthy", "3.png": "not_a_leaf"}.items():
        leaf(label, 1).save(tmp_path / "field" / name)
    return tmp_path / "field"


@pytest.fixture
def run(tiny_model_file, capsys):
    def call(*arguments):
        status = main(["diagnose", "--model", str(tiny_model_file), *map(str, arguments)])
        return status, *capsys.readouterr()

    return call


def process(model, *arguments, **streams):
    command = [sys.executable, "-m", "leafdx", "diagnose", "--model", model, *arguments]
    return subprocess.Popen(command, stderr=subprocess.PIPE, **streams)


def test_jsonl_is_what_python_answers(run, field, tiny_model):
    status, out, _ = run(field, "--format", "jsonl", "--top", 2)
    assert status == 0
    assert list(map(json.loads, out.splitlines())) == [d.to_dict() for d in tiny_model.diagnose_many(field, top=2)]


def test_the_table_is_for_a_person(run, field):
    _, out, err = run("field")
    assert out.splitlines()[0].split() == ["Photo", "Status", "Sure", "Diagnosis"]
    assert "%  Tomato: early blight" in out.splitlines()[1]
    assert "%  or " in out.splitlines()[2]
    assert "not a leaf" in out
    assert err.startswith("3 photos: 2 ok, 1 not a leaf.")


def test_bad_photos_get_rows_and_other_files_a_count(run, field):
    for name in ("0.jpg", "notes.txt", "more.txt", ".DS_Store"):
        (field / name).touch()
    status, out, err = run("field", "gone.jpg", "field/notes.txt", "--format", "csv")
    rows = list(csv.DictReader(io.StringIO(out)))
    assert status == 1
    assert [row["status"] for row in rows] == ["error", "ok", "ok", "not_a_leaf", "error", "error"]
    assert rows[0]["reason"] == "the file is empty"
    assert "Passed over 2 files" in err


def test_a_csv_is_safe_in_a_spreadsheet(run, field, tmp_path):
    shutil.copy(field / "1.png", "=café+1.png")
    assert run("=café+1.png", "--output", "out/field.csv")[:2] == (0, "")
    text = (tmp_path / "out/field.csv").read_text(encoding="utf-8")
    assert text.startswith("\ufeffphoto,status,reason,label,crop,condition,probability,label_2,")
    assert text.splitlines()[1].startswith("'=café+1.png,ok,,Tomato___Early_blight,Tomato,early blight,")


@posix
def test_names_stay_text_in_the_terminal(run, field):
    (field / "1.png").rename(field / "[red]\x1b[2J\n\u202e.png")
    out = run("field")[1]
    assert "[red]\\x1b[2J\\n\\u202e.png" in out
    assert "\x1b" not in out


def test_a_plant_gets_one_answer(run, field, leaf):
    for seed in range(3):
        leaf("Tomato___healthy", seed).save(f"{seed}.png")
    status, out, err = run("0.png", "1.png", "2.png", "field/1.png", "gone.png", "--plant", "--format", "jsonl")
    assert json.loads(out)["candidates"][0]["label"] == "Tomato___Early_blight"
    assert status == 1
    assert "gone.png: cannot be opened" in err
    assert "\nPlant " in run("0.png", "1.png", "--plant")[1]


def test_heat_maps_mirror_the_folders_and_are_never_diagnosed(run, field):
    (field / "b").mkdir()
    shutil.copy(field / "1.png", field / "b/1.png")
    plain = run("field", "--format", "jsonl")[1]
    for _ in range(2):
        assert run("field", "--format", "jsonl", "--explain", "field/heat")[1] == plain
    maps = sorted(path.relative_to(field / "heat").as_posix() for path in field.rglob("*.heat.jpg"))
    assert maps == ["1.png.heat.jpg", "2.PNG.heat.jpg", "b/1.png.heat.jpg"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--crop", "tomatoe s x"], "Did you mean Tomato?"),
        (["--top", "0"], "--top"),
        (["--format", "xml"], "--format"),
        (["--model", "gone.leafdx"], "no model file"),
        (["--model", "field/1.png"], "not a leafdx model"),
        (["--output", "field/1.png"], "overwritten"),
        (["--output", "field/photos.csv"], "a dataset's labels"),
        (["--output", "field"], "is a folder"),
        (["--output", "field/1.png/x.csv"], "Error: "),
        (["--explain", "field/1.png"], "Error: "),
        (["--resume"], "--resume needs --output"),
        (["--ray", "local", "--plant"], "--ray does not go"),
    ],
)
def test_a_wrong_call_exits_2_and_changes_nothing(run, field, tmp_path, arguments, message):
    (field / "photos.csv").write_text("file,label\n1.png,blight\n")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    status, out, err = run("field", *arguments)
    assert (status, out) == (2, "")
    assert message in err
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


def test_a_folder_without_photos_is_a_wrong_call(run, tmp_path):
    assert run(tmp_path)[0] == 2


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, capsys):
    assert main([command, "--help"]) == 0
    assert f"Usage: leafdx {command}" in capsys.readouterr().out


def test_diagnose_imports_nothing_that_it_does_not_need(field, tiny_model_file):
    code = "import sys; from leafdx.cli.app import main; main(sys.argv[1:]); print(*sys.modules, file=sys.stderr)"
    arguments = [sys.executable, "-c", code, "diagnose", "field/1.png", "--model", tiny_model_file]
    modules = set(subprocess.run(arguments, capture_output=True, text=True, check=True).stderr.split())
    assert "onnxruntime" in modules
    assert not modules & {"torch", "onnx", "rich", "fastapi", "pillow_heif", "huggingface_hub", "filelock", "ray"}


@pytest.mark.parametrize("paths", [["field"], ["field/1.png", "field/3.png"], ["empty"], ["broken.jpg"]])
def test_a_call_without_options_ends_as_one_with_them(field, tiny_model_file, paths, capsys, monkeypatch):
    monkeypatch.setitem(SHIPPED, "default", tiny_model_file)
    (field.parent / "empty").mkdir()
    (field.parent / "broken.jpg").write_bytes(b"no photo")
    parsed = main(["diagnose", "--", *paths]), capsys.readouterr()
    monkeypatch.setitem(sys.modules, "leafdx.cli.commands", None)
    assert (main(["diagnose", *paths]), capsys.readouterr()) == parsed


def test_a_call_without_options_imports_no_parser():
    code = "import sys, leafdx.cli.app, leafdx.cli.diagnosing, leafdx.cli.destination; sys.exit('typer' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@posix
@pytest.mark.parametrize(("ending", "status", "line"), [("pipe", 141, b"was closed"), ("ctrl-c", 130, b"Interrupted")])
def test_a_stopped_run_ends_with_one_line(field, tiny_model_file, ending, status, line):
    def heed_ctrl_c():  # A test run in the background inherits the order to ignore it.
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with process(tiny_model_file, *["field"] * 2000, stdout=subprocess.PIPE, preexec_fn=heed_ctrl_c) as running:
        running.stdout.readline()
        running.stdout.close() if ending == "pipe" else running.send_signal(signal.SIGINT)
        err = running.stderr.read() if ending == "pipe" else running.communicate()[1]
    assert (running.returncode, len(err.splitlines())) == (status, 1)
    assert line in err


@posix
@pytest.mark.parametrize("name", ["out.csv", "out.txt", None])
def test_a_full_disk_leaves_the_earlier_file_whole(field, tiny_model_file, tmp_path, name):
    import resource

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    earlier = tmp_path / (name or "unused")
    earlier.write_text("earlier")
    arguments = ["field"] * 20 + (["--output", name] if name else [])
    with (tmp_path / "stdout").open("wb") as stdout:
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
        running = process(tiny_model_file, *arguments, stdout=stdout, preexec_fn=little_room, env=environment)
        err = running.communicate()[1]
    assert (running.returncode, err) == (2, b"Error: File too large.\n")
    assert earlier.read_text() == "earlier"
