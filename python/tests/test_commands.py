import os
import re
import signal
import subprocess
import sys
import textwrap
from xml.etree import ElementTree

import pytest
import shardscope
from shardscope._program import own_program

ROWS, COLUMNS = "x=4 (x, None)", "x=4 (None, x)"


@pytest.fixture
def broken(root):
    return root / "resources/examples/broken/strategy.json"


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """A function that puts a Python script in the program's place."""

    def install(source):
        script = tmp_path / "program"
        script.write_text(f"#!{sys.executable}\n{textwrap.dedent(source)}")
        script.chmod(0o755)
        monkeypatch.setenv("SHARDSCOPE_PROGRAM", str(script))

    return install


def test_every_subcommand_is_a_function():
    manual = subprocess.check_output([own_program(), "--help"], text=True)
    names = re.findall(r"^  ([a-z]+)  ", manual.lower().partition("subcommands:")[2], re.MULTILINE)
    assert len(names) >= 15
    assert set(names) == set(shardscope.__all__) - {"Error", "Figure", "show", "window"}


def test_only_the_standard_library_is_imported(root):
    script = "import shardscope, sys; shardscope.show('x=2 (x)'); print(*sys.modules)"
    names = subprocess.check_output([sys.executable, "-S", "-c", script], cwd=root / "python", text=True).split()
    assert {name.partition(".")[0] for name in names} - sys.stdlib_module_names == {"__main__", "shardscope"}


def test_keywords_become_options():
    assert shardscope.slices(layout="x=2 (x, None)", shape=(4, 4), rank=1)["ranks"][0]["ranges"] == [[[2, 4]], [[0, 4]]]
    steps = shardscope.plan(from_=ROWS, to=COLUMNS, shape=[8, 8], planner="collective")["steps"]
    assert [step["kind"] for step in steps] == ["all-to-all"]
    assert shardscope.plan(ROWS, COLUMNS, shape="8x8", planner="collective")["steps"] == steps
    job = shardscope.step("llama3-8b", degrees={"dp": 2, "tp": 4}, micro_batches=3, recompute=True, lora=None)
    assert (job["degrees"]["tp"], job["micro_batches"], job["recompute"]) == (4, 3, "full")
    assert len(shardscope.multiply("A[I_x, J] * B[J, K] -> C[I_x, K]", mesh={"x": 2}, backward=True)["backward"]) == 2


def test_a_conversion_and_its_verification(root, tmp_path):
    runs, output = root / "tests/data/runs", tmp_path / "输出 -o"
    assert shardscope.convert(runs / "train", runs / "serve/strategy", output)["verified"]
    assert shardscope.verify(runs / "train", runs / "serve/strategy", target_weights=output)["verified"]
    assert not shardscope.verify(runs / "train", "merged", target_weights=tmp_path / "gone")["verified"]


def test_errors_are_raised_but_check_returns_them(broken):
    codes = {found["code"] for found in shardscope.check(broken)["findings"] if found["severity"] == "error"}
    assert codes
    for function in (shardscope.info, shardscope.show):
        with pytest.raises(shardscope.Error) as raised:
            function(broken)
        assert raised.value.findings[0]["code"] in codes
    assert "<svg" in raised.value.figure._repr_svg_()
    rest = shardscope.check(broken, ignore=sorted(codes))["findings"]
    assert codes.isdisjoint(found["code"] for found in rest)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("x=2 (y)", {}, 'no axis "y"'),
        ("x=4 (x)", {"shape": (6,)}, "do not divide"),
        ("-gone.json", {}, "gone.json"),
        ("x=2 (x)", {"colour": "red"}, "--colour"),
        ("x=2 (x)", {"theme": ""}, "--theme"),
    ],
)
def test_a_mistake_is_named(source, options, message):
    with pytest.raises(shardscope.Error, match=message):
        shardscope.show(source, **options)


def test_an_object_without_tensors_is_a_type_error():
    with pytest.raises(TypeError, match="cannot be shown"):
        shardscope.show({"rate": 0.1})


def test_an_option_that_does_not_apply_is_reported(capsys):
    shardscope.show("x=2 (x)", hops=True)
    assert "--hops" in capsys.readouterr().err


def test_a_picture_is_svg_and_only_a_change_is_html():
    still, change = shardscope.show(ROWS, shape=(8, 8)), shardscope.show(ROWS, COLUMNS, shape=(8, 8))
    assert "rank 3" in [text.text for text in ElementTree.fromstring(still._repr_svg_()).iter()]
    assert still._repr_html_() is None
    assert "<iframe" in change._repr_html_()
    assert not re.search(r"https?://(?!www\.w3\.org)", change._repr_html_() + still._repr_svg_())


@pytest.mark.parametrize(
    ("suffix", "start"),
    [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF"), ("gif", b"GIF8"), ("html", b"<!DOC"), ("json", b"{")],
)
def test_a_figure_is_saved_by_its_suffix(tmp_path, suffix, start):
    shardscope.show("x=2 (x)", "x=2 (None)", size=(400, 300)).save(tmp_path / f"a.{suffix}", theme="dark")
    assert (tmp_path / f"a.{suffix}").read_bytes().startswith(start)


def test_progress_reaches_a_function_or_one_line(stand_in, capsys):
    stand_in("""
        import os, sys
        assert os.environ["SHARDSCOPE_PROGRESS"] == "json"
        print('{"fraction":0.25,"work":"Copying"}', file=sys.stderr)
        print("{}")
    """)
    reports = []
    shardscope.info("a", progress=lambda *report: reports.append(report))
    shardscope.info("a", progress=False)
    assert (reports, capsys.readouterr().err) == ([("Copying", 0.25)], "")
    shardscope.info("a")
    assert capsys.readouterr().err.startswith("\rCopying 25%")


def test_an_interrupt_stops_the_program(stand_in):
    stand_in("""
        import os, signal, sys
        print('{"fraction":0,"work":"%d"}' % os.getpid(), file=sys.stderr, flush=True)
        signal.pause()
    """)
    programs = []

    def interrupt(work, _):
        programs.append(int(work))
        signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        shardscope.info("a", progress=interrupt)
    with pytest.raises(ProcessLookupError):
        os.kill(programs[0], 0)


def test_the_window_keeps_its_scene_until_it_closes(monkeypatch):
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    with shardscope.window(ROWS, COLUMNS, shape=(8, 8)) as window:
        try:
            assert shardscope.render(window.args[1], output=window.args[1] + ".svg")["page"] == "redistribute"
            assert window.poll() is None
        finally:
            window.terminate()


def test_the_window_needs_a_display(monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(shardscope.Error, match="no display"):
        shardscope.window(ROWS)
