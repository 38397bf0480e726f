from __future__ import annotations

from typing import Any, Dict

Json = Dict[str, Any]


class Error(Exception):
    """An input has errors, or a request cannot be carried out.

    `findings` lists the findings as the program's JSON has them. It is empty for a mistake in the call itself.
    `answer` is all of that JSON. `figure` is the picture of files that `show` could draw in spite of their errors.
    """

    def __init__(self, message: str, answer: Json | None = None) -> None:
        super().__init__(printable(message))
        self.answer: Json = answer or {}
        self.findings: list[Json] = self.answer.get("findings", [])
        self.figure: Any = None


def printable(text: str) -> str:
    """Shows control characters as escapes, so that a name in a file cannot steer a terminal."""
    return "".join(letter if letter.isprintable() or letter == "\n" else ascii(letter)[1:-1] for letter in text)


def error_of(answer: Json, messages: str) -> Error:
    """The error for a failed run. Its text has the first errors, each with its remedy."""
    most_shown = 5
    errors = [found for found in answer.get("findings", []) if found["severity"] == "error"]
    lines = []
    for found in errors[:most_shown]:
        place = f"{found['file']}: " if found.get("file") else ""
        lines.append(f"{place}{found['message']} [{found['code']}]")
        if found.get("parameters"):
            lines.append("  in " + ", ".join(found["parameters"][:3]) + (", …" if found["parameters"][3:] else ""))
        if found.get("remedy"):
            lines.append(f"  {found['remedy']}")
    if errors[most_shown:]:
        lines.append(f"This error's `findings` has {len(errors) - most_shown} more.")
    return Error("\n".join(lines) or messages.strip(), answer)
