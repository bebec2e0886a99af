"""Prints the cycles and search times of linear layers. Run it as `python -m benchmarks.linear`."""

from collections.abc import Callable
from time import process_time

from bitslice_gen.linear import Network, WordMap, polish, synthesise
from bitslice_gen.targets.avr.idioms import costs
from bitslice_gen.targets.avr.parts import PARTS
from tests.support import linear_maps as maps
from tests.support.linear_layers import LAYERS


def timed(search: Callable[[], Network]) -> str:
    start = process_time()
    cycles = search().cost
    return f"{cycles:6} in {1000 * (process_time() - start):5.1f} ms"


def measure(map: WordMap) -> str:
    avr = costs(PARTS["atmega128"])
    quick, thorough = timed(lambda: synthesise(map, avr, False)), timed(lambda: synthesise(map, avr, True))
    return quick + thorough + timed(lambda: polish(synthesise(map, avr, True), avr))


def main() -> None:
    first = timed(lambda: synthesise(maps.rotation(8, 1), costs(PARTS["atmega128"]), False))
    print(f"{'first call':24}{first}")
    print(f"{'':24}{'quick':>18}{'thorough':>18}{'polished':>18}")
    layers = {name: layer for name, (layer, *_) in LAYERS.items()}
    layers |= {
        "random permutation": maps.random_permutation(128, 1),
        "random matrix": maps.random_dense(16, 1),
    }
    for name, layer in layers.items():
        print(f"{name:24}{measure(layer)}")


if __name__ == "__main__":
    main()
