"""What paths are, and how they relate to each other. pathlib would do it, but costs start-up time."""

import os


def contains(folder: str, path: str) -> bool:
    """Whether one normalised absolute path is the other or lies below it."""
    return os.path.join(path, "").startswith(os.path.join(folder, ""))


def is_yaml(path: str) -> bool:
    return path.lower().endswith((".yml", ".yaml"))
