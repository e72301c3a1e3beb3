"""Building HTML in which any text that is not `Markup` stays text."""

from collections.abc import Iterable
from html import escape

from skser.text import printable

_LONGEST_TEXT = 160


class Markup(str):
    """HTML that is safe to put in the page as it is."""


def tag(name: str, /, *children: object, **attributes: object) -> Markup:
    """An element. `class_` gives `class`, `data_kind` gives `data-kind`, and None is left out."""
    pairs = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{_escaped(value)}"'
        for key, value in attributes.items()
        if value is not None
    )
    closing = "" if name in ("img", "meta") else f"{join(children)}</{name}>"
    return Markup(f"<{name}{pairs}>{closing}")


def join(children: Iterable[object]) -> Markup:
    return Markup("".join(_escaped(child) for child in children if child is not None))


def shortened(text: object, length: int = _LONGEST_TEXT) -> str:
    """The two ends of a long name, since either may be what tells it from the others."""
    whole, half = str(text), length // 2
    return whole if len(whole) <= length else f"{whole[:half]}…{whole[-half:]}"


def note(*sentences: str | None) -> Markup:
    return tag("p", *(f"{sentence} " for sentence in sentences if sentence), class_="note")


def _escaped(value: object) -> str:
    return value if isinstance(value, Markup) else escape(printable(shortened(value)))
