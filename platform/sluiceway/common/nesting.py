from typing import Any


def exceeds_depth(document: dict[Any, Any], max_depth: int) -> bool:
    """Return whether `document` nests more than `max_depth` dicts and lists, itself included."""
    level: list[Any] = [document]
    for _ in range(max_depth):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
        if not level:
            return False
    return True
