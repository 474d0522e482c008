"""The classes that a model knows."""

MAX_CLASSES = 300


def class_key(label: str) -> str:
    """Equal for labels that differ only in case or spaces."""
    return "".join(label.casefold().split())
