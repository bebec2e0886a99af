"""Makes large values cheap as keys."""

from typing import TypeVar

Frozen = TypeVar("Frozen", bound=type)


def hashed_once(cls: Frozen) -> Frozen:
    """Each instance of the frozen dataclass computes its hash when it is first asked, and keeps it."""
    by_value = vars(cls)["__hash__"]

    def kept(self: object) -> int:
        try:
            found: int = self.__dict__["_hash"]
        except KeyError:
            found = self.__dict__["_hash"] = by_value(self)
        return found

    cls.__hash__ = kept  # type: ignore[assignment]
    return cls
