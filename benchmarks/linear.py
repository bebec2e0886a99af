"""Prints the cycles and search times of linear layers. Run it as `python -m benchmarks.linear`."""

from time import process_time

from bitslice_gen.linear import WordMap, synthesise
from bitslice_gen.targets.avr.idioms import costs
from bitslice_gen.targets.avr.parts import PARTS
from tests.support import linear_maps as maps
from tests.support.linear_layers import LAYERS


def measure(map: WordMap, thorough: bool) -> str:
    start = process_time()
    cycles = synthesise(map, costs(PARTS["atmega128"]), thorough).cost
    return f"{cycles:6} in {1000 * (process_time() - start):5.1f} ms"


def main() -> None:
    print(f"{'first call':24}{measure(maps.rotation(8, 1), False)}")
    print(f"{'':24}{'quick':>18}{'thorough':>18}")
    layers = {name: layer for name, (layer, *_) in LAYERS.items()}
    layers |= {
        "random permutation": maps.random_permutation(128, 1),
        "random matrix": maps.random_dense(16, 1),
    }
    for name, layer in layers.items():
        print(f"{name:24}{measure(layer, False)}{measure(layer, True)}")


if __name__ == "__main__":
    main()
