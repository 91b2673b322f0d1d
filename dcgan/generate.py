"""Pictures, a grid, an interpolation or an ONNX file from a trained generator."""
import cntk_common.preflight  # noqa: F401

import argparse
import itertools
from pathlib import Path
from typing import Iterable, Iterator, Tuple

import cv2
import numpy as np
from more_itertools import take

from cntk_common import engine, layers
from cntk_common.engine import runtime
from dcgan import latents, weights_file
from dcgan.generator import Generator
from support import cli, files, locks, progress
from support.errors import UserError
from support.pictures import images, listing, sheets
from support.threads import map_ahead

GRID_PICTURES, WAYPOINTS, FRAMES_BETWEEN = 64, 8, 12
MOST_WAYPOINTS, LARGEST_SIDE = 64, 1024  # a GIF is put together in memory


def parse_flags() -> argparse.Namespace:
    flags = cli.Parser("dcgan.generate", __doc__, "runs/dcgan-001 --count 100 --out faces")
    flags.add_argument("generator", type=cli.path, metavar="RUN|MODEL")
    flags.add_argument("--out", type=cli.path, metavar="DIR", help="an empty folder for the pictures")
    flags.add_argument("--count", type=cli.whole(1, latents.MOST_PICTURES), metavar="N",
                       help="write N PNG files (default 64, unless something else is asked for)")
    flags.add_seed(default=None)
    flags.add_argument("--seeds", type=latents.seed_list, metavar="3,7,20-25",
                       help="write each seed's own picture, in place of --count and --seed")
    flags.add_argument("--grid", action="store_true", help="write grid.png, of the first 64 pictures")
    flags.add_argument("--interpolate", action="store_true",
                       help="write interpolation.gif, a loop through --seeds or the first 8 pictures")
    flags.add_argument("--truncation", type=cli.real(0, 1), default=1.0, metavar="X",
                       help="under 1, pictures move towards a typical one, which 0 gives (default 1)")
    flags.add_argument("--enlarge", type=cli.whole(1, 32), default=1, metavar="N",
                       help="make each picture N times as wide and high, bicubically")
    flags.add_argument("--onnx", type=cli.path, metavar="FILE",
                       help="export the generator, giving RGB at any batch size")
    flags.add_argument("--npz", type=cli.path, metavar="FILE", help="export the weights, for a port")
    engine.add_flags(flags)

    arguments = flags.parse_args()
    for name in ("count", "seeds", "grid", "interpolate", "truncation", "enlarge"):
        if getattr(arguments, name) != flags.get_default(name) and not arguments.out:
            flags.error(f"--{name} is about pictures; give --out DIR for them")
    if not (arguments.out or arguments.onnx or arguments.npz):
        flags.error("give --out DIR for the pictures, or --onnx FILE")
    if arguments.seeds and (arguments.count or arguments.seed is not None):
        flags.error("--seeds names every picture, so leave out --count and --seed")
    if arguments.seeds and arguments.interpolate:
        if len(set(arguments.seeds)) < 2 or len(arguments.seeds) > MOST_WAYPOINTS:
            flags.error(f"--interpolate goes through 2 to {MOST_WAYPOINTS} different --seeds")
    return arguments


class Album:
    """The pictures that the flags ask for."""

    def __init__(self, generator: Generator, arguments: argparse.Namespace) -> None:
        self._generator, self._truncation = generator, arguments.truncation
        self._seeds, self._seed = arguments.seeds, arguments.seed or 0
        self._count = len(self._seeds) if self._seeds else arguments.count or GRID_PICTURES
        self._side = generator.size * arguments.enlarge
        if self._side > max(LARGEST_SIDE, generator.size):
            raise UserError(f"--enlarge {arguments.enlarge} makes pictures of {self._side} pixels, and "
                            f"the limit is {LARGEST_SIDE}")
        if self._truncation < 1:
            self._typical_z = generator.typical_z()

    def _vectors(self) -> Iterator[np.ndarray]:
        shape = self._generator.z_shape
        if self._seeds:
            return (next(latents.from_seed(seed, shape)) for seed in self._seeds)
        return latents.from_seed(self._seed, shape)

    def _pictures(self, vectors: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        if self._truncation < 1:
            vectors = (latents.between(self._typical_z, z, self._truncation) for z in vectors)
        for picture in self._generator.stream(vectors):
            yield cv2.resize(picture, (self._side, self._side), interpolation=cv2.INTER_CUBIC)

    def _first(self, count: int) -> Iterator[np.ndarray]:
        return self._pictures(itertools.islice(self._vectors(), min(count, self._count)))

    def write_pictures(self, folder: Path) -> None:
        def write(numbered: Tuple[int, np.ndarray]) -> None:
            number, picture = numbered
            name = f"seed{self._seeds[number]:04}" if self._seeds else f"{number:06}"
            images.write(folder / f"{name}.png", picture)

        written = map_ahead(write, enumerate(self._first(self._count)), ahead=16)
        for _ in progress.bar(written, "generating", total=self._count, unit=" pictures"):
            pass

    def write_grid(self, path: Path) -> None:
        tiles = list(self._first(GRID_PICTURES))
        if self._seeds:
            tiles = [sheets.labelled(tile, str(seed)) for tile, seed in zip(tiles, self._seeds)]
        images.write(path, sheets.sheet(tiles))

    def write_interpolation(self, path: Path) -> None:
        waypoints = take(self._count if self._seeds else WAYPOINTS, self._vectors())
        sheets.write_gif(path, self._pictures(latents.loop(waypoints, FRAMES_BETWEEN)), milliseconds=60)


def export(generator: Generator, arguments: argparse.Namespace) -> None:
    if arguments.onnx:
        from dcgan.onnx_file import write_onnx  # slow to import
        write_onnx(generator.model, arguments.onnx)
        print(arguments.onnx)
    if arguments.npz:
        weights = layers.get_weights(generator.model)
        if "G_out.weight" not in weights:
            raise UserError("--npz needs this project's layer names, which this model lacks; use --onnx")
        weights_file.write(arguments.npz, weights)
        print(arguments.npz)


@cli.command
def main() -> None:
    arguments = parse_flags()
    out = arguments.out
    if out:
        files.require_empty(out)
    for path in (arguments.onnx, arguments.npz):
        if path:
            files.require_new(path)

    runtime.configure(arguments.device, arguments.plain)
    generator = Generator(arguments.generator)
    album = Album(generator, arguments)
    export(generator, arguments)
    if out:
        with locks.filling(out):
            if arguments.count or arguments.seeds or not (arguments.grid or arguments.interpolate):
                album.write_pictures(out)
            if arguments.grid:
                album.write_grid(out / listing.GRID)
            if arguments.interpolate:
                album.write_interpolation(out / listing.INTERPOLATION)
        print(out)


if __name__ == "__main__":
    main()
