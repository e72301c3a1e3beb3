"""Single random draws, which cost NumPy twenty times as much."""

from collections.abc import Sequence
from random import Random
from typing import TypeVar

Item = TypeVar("Item")


class Dice(Random):
    """With whole numbers from `random`: three times as fast, and the same in every Python."""

    def below(self, stop: int) -> int:
        return int(self.random() * stop)

    def between(self, lowest: int, highest: int) -> int:
        return lowest + int(self.random() * (highest + 1 - lowest))

    def pick(self, items: Sequence[Item]) -> Item:
        return items[int(self.random() * len(items))]
