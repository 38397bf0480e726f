from __future__ import annotations

from typing import Any, Iterator, Mapping


def leaves_of(tree: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The values in nested dicts, lists and tuples. A name is the keys that lead to the value, joined by dots."""
    if not isinstance(tree, (Mapping, list, tuple)):
        yield prefix[:-1], tree
        return
    for key, value in tree.items() if isinstance(tree, Mapping) else enumerate(tree):
        yield from leaves_of(value, f"{prefix}{key}.")
