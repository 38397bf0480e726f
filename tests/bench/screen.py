"""An X server of its own, whose pixels tell when the real window has drawn something."""

import mmap
import os
import re
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

# A stretch of the eighth hue, as pale as the Overview page draws another rank's tile. An empty window has none.
# The bytes are blue, green, red and alpha. They must change with the light theme's palette.
EIGHTH_SLICE = bytes([0xAA, 0xBD, 0xD2, 0xFF]) * 40


class Screen:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1600x900x24", "-nolisten", "tcp", "-noreset"]
        self.server = subprocess.Popen([*command, "-fbdir", folder], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        assert self.server.stdout
        self.display = f":{int(self.server.stdout.readline())}"
        with (folder / "Xvfb_screen0").open("rb") as file:
            self.pixels = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

    def __enter__(self) -> "Screen":
        return self

    def __exit__(self, *_: object) -> None:
        self.server.terminate()
        self.server.wait()

    def wait_until(self, drawn: bool) -> None:
        deadline = time.perf_counter() + 30
        while (self.pixels.find(EIGHTH_SLICE) >= 0) != drawn:
            assert time.perf_counter() < deadline, "the screen did not change"
            time.sleep(0.002)

    def first_picture(self, command: Sequence[str | Path]) -> tuple[float, int]:
        """The seconds until a tensor of eight slices or more is on the screen, and the peak memory a second later."""
        self.wait_until(drawn=False)
        settings = {"DISPLAY": self.display, "QT_QPA_PLATFORM": "xcb", "XDG_CONFIG_HOME": str(self.folder)}
        start = time.perf_counter()
        with subprocess.Popen(command, env=os.environ | settings, stderr=subprocess.DEVNULL) as window:
            try:
                self.wait_until(drawn=True)
                seconds = time.perf_counter() - start
                time.sleep(1)
                peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{window.pid}/status").read_text())[0]
            finally:
                window.terminate()
        return seconds, 1024 * int(peak)
