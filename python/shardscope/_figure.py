"""Pictures for a notebook, and the desktop window."""

from __future__ import annotations

import contextlib
import html
import os
import re
import subprocess
import threading
from pathlib import Path
from typing import Any

from ._error import Error, Json, error_of
from ._program import Progress, run, start
from ._request import Request, request_for

# In pixels. At this size the type is not scaled, and a notebook shrinks the picture to its column.
SIZE = (1200, 675)
FRAME_HEIGHT = 580


class Figure:
    """What `show` returns. A notebook draws it, and keeps the picture in its own file."""

    def __init__(self, request: Request, progress: Progress) -> None:
        self._request = request
        self._progress = progress
        self._problems: list[Json] = []
        options = request.options
        self._plays = "from" in options or ("param" in options and len(request.arguments) == 2)
        self._svg = None if self._plays else self._drawn(".svg")
        self._page = self._drawn(".html") if self._plays else None

    def save(self, path: str | os.PathLike[str], **options: Any) -> None:
        """Writes a .png, .svg, .pdf, .gif or .html file, the table as .csv, or a scene for the window as .json.

        `options` are those of `render`, such as `theme="dark"` or `size=(1600, 900)`.
        """
        self._request.run("render", self._progress, output=path, **{**self._defaults(Path(path).suffix), **options})

    def _repr_svg_(self) -> str:
        # A viewer that runs no scripts shows this in place of the animation.
        if self._svg is None:
            self._svg = self._drawn(".svg")
        # Without a size of its own, the picture takes the width of the notebook's column.
        return re.sub(r'<svg width="[^"]*" height="[^"]*"', "<svg", self._svg, count=1)

    def _repr_html_(self) -> str | None:
        if self._page is None:
            return None
        # The frame keeps the page's styles and its script apart from the notebook.
        return (
            f'<div><iframe sandbox="allow-scripts" title="Shardscope" srcdoc="{html.escape(self._page)}" '
            f'style="width: 100%; max-width: 1200px; height: {FRAME_HEIGHT}px; border: 0"></iframe></div>'
        )

    def __repr__(self) -> str:
        return "<shardscope.Figure: a notebook draws it. Elsewhere, call save() or shardscope.window().>"

    def _defaults(self, suffix: str) -> dict[str, Any]:
        has_size = suffix.lower() in (".png", ".svg", ".pdf", ".gif")
        return {"size": self._request.options.get("size", SIZE) if has_size else None}

    def _drawn(self, suffix: str) -> str:
        with self._request.words(**self._defaults(suffix)) as (words, folder):
            output = folder / f"figure{suffix}"
            self._problems = run(["render", *words, f"--output={output}"], self._progress)["problems"]
            return output.read_text(encoding="utf-8")


def show(source: Any, target: Any = None, *, progress: Progress = True, **options: Any) -> Figure:
    """Draws who holds what. With a `target`, it draws the change from one to the other.

    `source` is a JAX array or sharding, a DTensor, a MindSpore tensor or Layout, a module, a tree of arrays, a
    compiled JAX function, a layout as text, or a path. Only metadata is read, so one rank can call this alone.
    `options` are those of `render`, such as `shape=(8, 8)`, `rank=3`, `param="lm_head.weight"` or `theme="dark"`.
    """
    figure = Figure(drawing_request(source, target, options), progress)
    if any(found["severity"] == "error" for found in figure._problems):
        error = error_of({"findings": figure._problems}, "")
        error.figure = figure
        raise error
    return figure


def window(source: Any = None, target: Any = None, **options: Any) -> subprocess.Popen[bytes]:
    """Opens what `show` takes in the desktop window, and returns at once. A script ends when the window is closed."""
    if not any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")):
        raise Error('there is no display. Call show(…).save("scene.json"), and open that file on a desktop.')
    request = drawing_request(source, target, options)
    with contextlib.ExitStack() as files:
        words, folder = files.enter_context(request.words())
        if request.options.keys() - {"weights", "step", "config", "devices", "strip_prefix", "family"}:
            # The window's own command line takes only files. A scene carries the rest.
            scene = folder / "scene.json"
            run(["render", *words, f"--output={scene}"])
            words = [str(scene)]
        child = start(words, stdout=subprocess.DEVNULL)
        # The window reads its files again when they change, so they must stay for as long as it does.
        threading.Thread(target=keep_until_closed, args=(child, files.pop_all())).start()
    return child


def keep_until_closed(child: subprocess.Popen[bytes], files: contextlib.ExitStack) -> None:
    with files:
        child.wait()


def drawing_request(source: Any, target: Any, options: dict[str, Any]) -> Request:
    request = request_for(source, target, options)
    # MindSpore's plan is not what JAX or PyTorch would run. The usual collectives are closer, where they can do it.
    framework = type(source).__module__.partition(".")[0]
    if "from" in request.options and "planner" not in options and framework in ("jax", "jaxlib", "torch"):
        change = {name: request.options.get(name) for name in ("from", "to", "shape", "to_shape")}
        with contextlib.suppress(Error):
            Request([], change).run("plan", planner="collective")
            request.options["planner"] = "collective"
    return request
