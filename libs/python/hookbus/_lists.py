"""Lists of messages and tools. Node sends each item once, and a hook pays only for the items that it looks at."""

from collections.abc import Iterator
from operator import is_
from typing import Any, SupportsIndex

from ._values import is_unchanged, pack, tagged, unpack


class Held(dict[str, Any]):
    """An item that Node has sent, and from then on names by its number. Hooks get only copies of it."""

    __slots__ = ("number", "packed")

    def __init__(self, number: int, value: dict[str, Any]) -> None:
        super().__init__(value)
        self.number = number
        self.packed = pack(value)


class CopyingList(list[Any]):
    """A real list, so that `json.dumps` takes it, which puts a private copy in place of each item that it hands out."""

    def __init__(self, items: list[Held]) -> None:
        super().__init__(items)
        self._original = items
        # By the id of the copy, which is kept so that no other object can get that id.
        self._copies: dict[int, tuple[Any, Held]] = {}

    def edits(self, edited: list[Any]) -> list[Any] | None:
        """Describes this list as it now is, or one that the hook has put in its place.

        It gives None if nothing has changed. Else each item is the number of a held one, or a new one in a list.
        """
        unchanged = {key: held for key, (copy, held) in self._copies.items() if is_unchanged(held.packed, copy)}
        items = [item if type(item) is Held else unchanged.get(id(item), item) for item in list.__iter__(edited)]
        if len(items) == len(self._original) and all(map(is_, items, self._original)):
            return None
        return [item.number if type(item) is Held else [tagged(item, 1)] for item in items]

    def _own(self, index: SupportsIndex) -> Any:
        item = super().__getitem__(index)
        if type(item) is not Held:
            return item
        self[index] = copy = unpack(item.packed)
        self._copies[id(copy)] = (copy, item)
        return copy

    def __getitem__(self, index: SupportsIndex | slice) -> Any:
        if isinstance(index, slice):
            return [self._own(position) for position in range(len(self))[index]]
        return self._own(index)

    def __iter__(self) -> Iterator[Any]:
        position = 0
        while position < len(self):
            yield self._own(position)
            position += 1

    def __reversed__(self) -> Iterator[Any]:
        return (self._own(position) for position in reversed(range(len(self))) if position < len(self))

    def pop(self, index: SupportsIndex = -1) -> Any:
        self._own(index)
        return super().pop(index)

    def copy(self) -> list[Any]:
        return list(self)

    def sort(self, **order: Any) -> None:
        self[:] = sorted(self, **order)

    def __add__(self, other: list[Any]) -> list[Any]:
        return [*self, *other]

    def __radd__(self, other: list[Any]) -> list[Any]:
        return [*other, *self]

    def __mul__(self, times: SupportsIndex) -> list[Any]:
        return list(self) * times

    __rmul__ = __mul__

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        return (list, (list(self),))
