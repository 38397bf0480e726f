"""Finding the program, and running it."""

from __future__ import annotations

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import IO, Any, Callable, NoReturn, Union

from ._error import Error, Json, error_of, printable

# A function is called with the work in hand and its fraction. True prints a line, and False shows nothing.
Progress = Union[bool, Callable[[str, float], object]]


def own_program() -> Path | None:
    """The program that SHARDSCOPE_PROGRAM names, the one in the wheel, or that of the checkout."""
    if os.environ.get("SHARDSCOPE_PROGRAM"):
        return Path(os.environ["SHARDSCOPE_PROGRAM"])
    # An editable install has two folders: the sources, and what was built.
    folders = [Path(folder) for folder in sys.modules["shardscope"].__path__]
    places = [folder / "program/bin/shardscope" for folder in folders]
    places.append(Path(__file__).resolve().parent.parent.parent / "build/release/shardscope")
    return next((place for place in places if place.is_file()), None)


def environment_for(program: Path) -> dict[str, str]:
    """The wheel's libraries must find the wheel's fonts and plugins, whatever other packages have set."""
    environment = dict(os.environ)
    fonts = program.parent.parent / "fonts/fonts.conf"
    if fonts.is_file():
        for name in ("QT_PLUGIN_PATH", "QT_QPA_PLATFORM_PLUGIN_PATH", "QT_QPA_FONTDIR", "QT_STYLE_OVERRIDE"):
            environment.pop(name, None)
        # The wheel has no plugin for Wayland. Its window opens through XWayland.
        if environment.get("QT_QPA_PLATFORM", "").startswith("wayland"):
            environment["QT_QPA_PLATFORM"] = "xcb"
        environment["FONTCONFIG_FILE"] = str(fonts)
        environment.setdefault("XLOCALEDIR", "/usr/share/X11/locale")
    return environment


def start(words: list[str], **streams: Any) -> subprocess.Popen[bytes]:
    found = own_program() or shutil.which("shardscope")
    if found is None:
        raise Error("the program shardscope was not found. Install the wheel, or set SHARDSCOPE_PROGRAM to its path.")
    environment = {**environment_for(Path(found)), "SHARDSCOPE_PROGRESS": "json"}
    try:
        return subprocess.Popen([str(found), *words], env=environment, stdin=subprocess.DEVNULL, **streams)
    except OSError as error:
        if error.errno == errno.E2BIG:
            raise Error("the layout lists too many devices for a command line. Show it in a dict instead.") from None
        raise Error(f"the program {found} cannot be started: {error.strerror}") from None


class ProgressLine:
    """One line on standard error that is written over. A notebook shows it as a terminal does."""

    def __init__(self) -> None:
        self.width = 0

    def __call__(self, work: str, fraction: float) -> None:
        self.write(f"{printable(work)[:60]} {fraction:.0%}")

    def write(self, text: str) -> None:
        if text or self.width:
            print(f"\r{text:{self.width}}", end="" if text else "\r", file=sys.stderr, flush=True)
        self.width = len(text)


def read_messages(stream: IO[bytes], progress: Progress) -> str:
    """Reads standard error to its end. Reports of progress are passed on, and the other lines are returned."""
    line = ProgressLine()
    listener = line if progress is True else progress
    messages = []
    try:
        for raw in stream:
            if not raw.startswith(b'{"fraction":'):
                messages.append(raw.decode(errors="replace"))
            elif listener:
                report = json.loads(raw)
                listener(report["work"], report["fraction"])
    finally:
        line.write("")
    return "".join(messages)


def run(words: list[str], progress: Progress = True, returns_errors: bool = False) -> Json:
    """Runs a subcommand, and returns its JSON. Its warnings go to standard error."""
    with tempfile.TemporaryFile() as output, start([*words, "--json"], stdout=output, stderr=subprocess.PIPE) as child:
        assert child.stderr is not None
        try:
            messages = read_messages(child.stderr, progress)
            child.wait()
        except BaseException:
            # On SIGTERM the program removes what it has begun to write.
            child.terminate()
            child.wait()
            raise
        output.seek(0)
        text = output.read()
    if child.returncode not in (0, 1, 2):
        raise Error(f"the program ended with status {child.returncode}.\n{messages}".strip())
    answer: Json = json.loads(text) if text else {}
    if child.returncode != 0 and not (returns_errors and answer):
        raise error_of(answer, messages)
    if child.returncode == 0:
        sys.stderr.write(messages)
    return answer


def main() -> NoReturn:
    """The command `shardscope` that pip installs. The program takes the place of this process."""
    program = own_program()
    if program is None:
        sys.exit("shardscope: this installation lacks the program. Install the wheel again.")
    # Python ignores this signal, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execve(program, ["shardscope", *sys.argv[1:]], environment_for(program))
