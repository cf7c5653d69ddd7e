"""Items kept in the order of their keys."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

Item = TypeVar("Item")


class SortedList(Generic[Item]):
    """No two items may have the same key."""

    __slots__ = ("_sorted_keys", "items", "keys")

    def __init__(self) -> None:
        self.items: list[Item] = []
        self.keys: dict[Item, Any] = {}
        self._sorted_keys: list[Any] = []

    def add(self, item: Item, key: Any) -> None:
        at = bisect_left(self._sorted_keys, key)
        self._sorted_keys.insert(at, key)
        self.items.insert(at, item)
        self.keys[item] = key

    def remove(self, item: Item) -> None:
        at = bisect_left(self._sorted_keys, self.keys.pop(item))
        del self._sorted_keys[at], self.items[at]

    def sort_again(self, key: Callable[[Item], Any]) -> None:
        self.keys = {item: key(item) for item in self.items}
        self.items.sort(key=self.keys.__getitem__)
        self._sorted_keys = [self.keys[item] for item in self.items]

    def position(self, item: Item) -> int:
        return bisect_left(self._sorted_keys, self.keys[item])

    def __iter__(self) -> Iterator[Item]:
        """Each item once, although the one just given may be removed; a long list is not copied whole."""
        items, at = self.items, 0
        while chunk := items[at : at + 256]:
            before = len(items)
            yield from chunk
            at += len(chunk) - (before - len(items))
