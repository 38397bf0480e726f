"""See how tensors and models are sharded over devices.

`show` draws an array, a model, a layout or a file in a notebook, and `window` opens it in the desktop window. Each
subcommand of the program `shardscope` is a function that returns its JSON.
"""

from ._commands import (
    check,
    convert,
    course,
    diff,
    extract,
    fit,
    graph,
    info,
    layer,
    multiply,
    needs,
    plan,
    render,
    repair,
    slices,
    step,
    verify,
)
from ._error import Error
from ._figure import Figure, show, window

__all__ = [
    "Error",
    "Figure",
    "check",
    "convert",
    "course",
    "diff",
    "extract",
    "fit",
    "graph",
    "info",
    "layer",
    "multiply",
    "needs",
    "plan",
    "render",
    "repair",
    "show",
    "slices",
    "step",
    "verify",
    "window",
]
