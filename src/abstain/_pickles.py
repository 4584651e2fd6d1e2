"""Pickles that name a class by its public name, so that they outlive a move of its module.

They do name this module and its functions, which must therefore stay where they are.
"""

from __future__ import annotations

from importlib import import_module
from typing import Any, SupportsIndex

from abstain._migrations import upgraded_state


class Pickled:
    """A base for what users pickle. Its state must hold only plain values and public classes."""

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        module, name = type(self).__module__, type(self).__name__
        home = "abstain.sklearn" if module.startswith("abstain.sklearn.") else "abstain"
        if getattr(import_module(home), name, None) is not type(self):  # a user's subclass
            return super().__reduce_ex__(protocol)
        return blank, (home, name), self.__getstate__()

    def __setstate__(self, state: Any) -> None:
        self._restore(upgraded_state(type(self).__name__, state))

    def _restore(self, state: Any) -> None:
        """Undo `__getstate__`. What an earlier release pickled has been upgraded already."""
        self.__dict__.update(state)


def blank(home: str, name: str) -> object:
    """An instance of a public class, for pickle to fill."""
    return object.__new__(getattr(import_module(home), name))


def restored(home: str, name: str, *arguments: Any) -> object:
    """What a public function returns, for an object whose class is private."""
    return getattr(import_module(home), name)(*arguments)
