"""Items kept in the order of their keys."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, Generic, TypeVar

Item = TypeVar("Item")

BLOCK = 256
"""A block is split at twice this length, so that no change moves more than that many items."""


class SortedItems:
    """Keeps items sorted in blocks, so that adding or removing one moves few others. No two may share a key."""

    __slots__ = ("_blocks", "_bounds", "_key_blocks", "front", "keys")

    def __init__(self) -> None:
        """Begin with no item."""
        self.keys: dict[Any, Any] = {}
        self.front: list[Any] = []
        """The first block, which is empty only if the whole list is."""
        self._blocks = [self.front]
        """Replaced and never changed, as a loop may be going through it."""
        self._key_blocks: list[list[Any]] = [[]]
        self._bounds: list[Any] = []
        """The least key that each block but the first may have."""

    def add(self, item: Any, key: Any) -> None:
        """Put an item in the place that its key gives it."""
        self.keys[item] = key
        block = bisect_right(self._bounds, key) if self._bounds else 0
        items, keys = self._blocks[block], self._key_blocks[block]
        if not keys or keys[-1] < key:
            keys.append(key)
            items.append(item)
        else:
            at = bisect_left(keys, key)
            keys.insert(at, key)
            items.insert(at, item)
        if len(keys) >= 2 * BLOCK:
            self._blocks = [*self._blocks[: block + 1], items[BLOCK:], *self._blocks[block + 1 :]]
            self._key_blocks.insert(block + 1, keys[BLOCK:])
            self._bounds.insert(block, keys[BLOCK])
            del items[BLOCK:], keys[BLOCK:]

    def remove(self, item: Any) -> None:
        """Take out an item that is in the list."""
        key = self.keys.pop(item)
        block = 0 if not self._bounds or self.front[0] is item else bisect_right(self._bounds, key)
        items, keys = self._blocks[block], self._key_blocks[block]
        at = 0 if items[0] is item else bisect_left(keys, key)
        del items[at], keys[at]
        if not items and self._bounds:
            self._blocks = self._blocks[:block] + self._blocks[block + 1 :]
            del self._key_blocks[block], self._bounds[max(block - 1, 0)]
            self.front = self._blocks[0]

    def sort_again(self, key: Callable[[Any], Any]) -> None:
        """Give every item a new key, and sort them by it."""
        self.keys = keys = {item: key(item) for item in self}
        items = sorted(keys, key=keys.__getitem__)
        self._blocks = [items[at : at + BLOCK] for at in range(0, len(items) or 1, BLOCK)]
        self._key_blocks = [list(map(keys.__getitem__, block)) for block in self._blocks]
        self._bounds = [block[0] for block in self._key_blocks[1:]]
        self.front = self._blocks[0]

    def __iter__(self) -> Iterator[Any]:
        """Yield each item once, although the one just given may be removed."""
        return chain.from_iterable(map(list.copy, self._blocks)) if self._bounds else iter(self.front[:])

    def __getitem__(self, at: int | slice) -> Any:
        """Return the item at a position, or a list of those in a slice."""
        if isinstance(at, slice):
            first, last, step = at.indices(len(self.keys))
            return list(islice(self.in_place(), first, last, step)) if step > 0 else list(self)[at]
        at = range(len(self.keys))[at]
        for block in self._blocks:
            if at < len(block):
                break
            at -= len(block)
        return block[at]

    def in_place(self) -> list[Any] | Iterator[Any]:
        """Return the items without copying them, for a loop during which none is added or removed."""
        return chain.from_iterable(self._blocks) if self._bounds else self.front

    def after(self, item: Any) -> Iterator[Any]:
        """Yield the items that come after this one."""
        block = bisect_right(self._bounds, key := self.keys[item])
        rest = self._blocks[block][bisect_right(self._key_blocks[block], key) :]
        return chain(rest, chain.from_iterable(map(list.copy, islice(self._blocks, block + 1, None))))


class SortedList(SortedItems, Generic[Item]):
    """The same for one type of item. It is a class apart because a compiled class cannot be generic."""

    __slots__ = ()

    if TYPE_CHECKING:
        keys: dict[Item, Any]
        front: list[Item]

        def __iter__(self) -> Iterator[Item]:
            """Yield each item once."""

        def in_place(self) -> list[Item] | Iterator[Item]:
            """Return the items without copying them."""

        def after(self, item: Item) -> Iterator[Item]:
            """Yield the items that come after this one."""
