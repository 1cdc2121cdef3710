"""Random edits of an object graph, which give well-formed pickles with unexpected contents."""

import numpy as np

REPLACEMENTS = [
    *(None, True, -1, 0, 10**400, float("nan"), float("inf"), "", "x", b"x", slice(None, "x")),
    *([], [None], [[1.0]], (), (1, 2), {}, {1: 2}, object, np.array(2.0), np.array(["a", "b"])),
    *(np.zeros(0), np.zeros(2), np.zeros(3), -np.ones(3), np.full(3, 1e308), np.ones((3, 3))),
]


def replace_nested_value(root, rng):
    """Replace one item or attribute below `root` with a value of another type or shape."""
    slots, stack, visited_ids = [], [root], set()
    while stack:
        value = stack.pop()
        container = value if isinstance(value, type) else getattr(value, "__dict__", value)
        if id(container) in visited_ids or not isinstance(container, dict | list | tuple):
            continue
        visited_ids.add(id(container))
        for key in container if isinstance(container, dict) else range(len(container)):
            stack.append(container[key])
            slots += [(container, key)] * (not isinstance(container, tuple))
    container, key = rng.choice(slots)
    container[key] = rng.choice(REPLACEMENTS)
