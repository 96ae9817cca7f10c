"""How results show in a notebook."""

from typing import Any


class Readable:
    """Shows as it prints, not as its fields."""

    def _repr_pretty_(self, printer: Any, _: bool) -> None:
        printer.text(str(self))
