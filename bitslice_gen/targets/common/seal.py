"""Binds a header to its source, so that a program cannot be built from two that disagree.

The source gives each function a second name, which holds a digest of what the header promises. The header
has GNU compilers call it by that name. That costs no flash and no cycle, and no optimiser can drop it.
"""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass

from bitslice_gen.contract.capi import Api
from bitslice_gen.description.cipher import Cipher
from bitslice_gen.targets.common.about import vectors


@dataclass(frozen=True)
class Seal:
    digest: str

    def symbol(self, function: str) -> str:
        """The linker prints it when it is missing, so it names the cause."""
        return f"{function}_from_the_same_build_as_its_header_{self.digest}"


def seal_of(cipher: Cipher, api: Api) -> Seal:
    """A known answer stands for the cipher. A built-in key has no part in it."""
    (vector,) = vectors(cipher, 1)
    promised = (api.block_bytes, api.key_bytes, api.context_bytes, *api.operations, vector.ciphertext.hex())
    return Seal(hashlib.shake_128(" ".join(map(str, promised)).encode()).hexdigest(4))


def sealed(seal: Seal, *renderers: Callable[[Seal | None], str]) -> list[str]:
    """Every file has the seal or none does, since a user's template may print only its own half."""
    texts = [render(seal) for render in renderers]
    return texts if all(seal.digest in text for text in texts) else [render(None) for render in renderers]
