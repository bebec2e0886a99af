"""Makes large values cheap as keys."""

from typing import Any, TypeVar

Frozen = TypeVar("Frozen", bound=type)


def hashed_once(cls: Frozen) -> Frozen:
    """Each instance of the frozen dataclass computes its hash when it is first asked, and keeps it."""
    by_value = vars(cls)["__hash__"]

    def kept(self: Any) -> int:
        found: int | None = self._hash
        if found is None:
            found = by_value(self)
            object.__setattr__(self, "_hash", found)
        return found

    cls._hash = None  # type: ignore[attr-defined]
    cls.__hash__ = kept  # type: ignore[assignment]
    return cls
