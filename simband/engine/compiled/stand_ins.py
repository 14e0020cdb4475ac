"""Compilable classes that stand in for objects which a user's part often holds."""

from collections import deque
from typing import Generic, TypeVar

from simband.core.part import compilable
from simband.core.problem import FORETOLD, Problem

T = TypeVar("T")


@compilable
class Deque(Generic[T]):
    """A list whose first ``head`` items are gone. They are cleared once they are half of it."""

    def __init__(self, original: deque[T]) -> None:
        self.items, self.head, self.maxlen = list(original), 0, original.maxlen

    def __len__(self) -> int:
        return len(self.items) - self.head

    def __getitem__(self, index: int) -> T:
        if not -len(self) <= index < len(self):
            raise IndexError
        return self.items[index if index < 0 else self.head + index]

    def append(self, item: T) -> None:
        self.items.append(item)
        if _is_over(len(self), self.maxlen):
            self.popleft()

    def appendleft(self, item: T) -> None:
        if self.head == 0:
            self.head = len(self.items) + 1
            self.items = [item] * self.head + self.items
        self.head -= 1
        self.items[self.head] = item
        if _is_over(len(self), self.maxlen):
            self.pop()

    def pop(self) -> T:
        item = self[-1]
        self.items.pop()
        return item

    def popleft(self) -> T:
        item = self[0]
        self.head += 1
        if self.head > 16 + len(self):
            self.items, self.head = self.as_list(), 0
        return item

    def clear(self) -> None:
        self.items, self.head = self.items[:0], 0

    def as_list(self) -> list[T]:
        return self.items[self.head :]


def _is_over(length: int, most: int | None) -> bool:
    if most is None:
        return False
    return length > most


@compilable
class Facts:
    """A `Problem`, with those of its foretold facts that the learner has been told."""

    def __init__(self, problem: Problem) -> None:
        own = vars(problem)
        vars(self).update({name: own[name] for name in own if name[0] != "_" and name != "told"})
        vars(self).update({name: problem.told[name] for name in FORETOLD if name in problem.told})
        self.domain, self.delays = own["_domain"], None
        if "delays" in problem.told:
            self.delays = problem.delays


def stand_in(value: object) -> object:
    if type(value) is deque:
        return Deque(value)
    return Facts(value) if type(value) is Problem else value
