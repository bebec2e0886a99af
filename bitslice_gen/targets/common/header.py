"""The C header."""

from bitslice_gen.contract.capi import Api
from bitslice_gen.contract.options import Options
from bitslice_gen.description.cipher import Cipher
from bitslice_gen.support.render import render
from bitslice_gen.targets.common.about import comment, summary, vectors
from bitslice_gen.targets.common.seal import Seal


def render_header(cipher: Cipher, api: Api, options: Options, seal: Seal | None = None) -> str:
    (vector,) = vectors(cipher, 1)
    if options.key:
        vector = vector._replace(key=b"", ciphertext=cipher.encrypt(options.key, vector.plaintext))
    # A lookup's time depends on its index only where there is a cache.
    leaks = options.target == "x86" and options.strategy == "table"
    title = comment(cipher.title)
    return render(
        "api.h.j2", api=api, title=title, summary=summary(cipher), vector=vector, leaks=leaks, seal=seal
    )
