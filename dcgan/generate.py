"""Pictures, a grid, an interpolation or an ONNX file from a trained generator."""
import cntk_common.preflight  # noqa: F401

from pathlib import Path
from typing import Iterator, Tuple

import numpy as np

from cntk_common import engine, layers
from cntk_common.engine import runtime
from dcgan import weights_file
from dcgan.generator import Generator
from support import cli, files, locks, progress
from support.errors import UserError
from support.pictures import images, listing, sheets
from support.threads import map_ahead

GRID_PICTURES, WAYPOINTS, FRAMES_BETWEEN = 64, 8, 12


def great_circle(start: np.ndarray, end: np.ndarray, steps: int) -> np.ndarray:
    """A straight line would pass through short vectors, which the generator never trained on."""
    angle = np.arccos(np.vdot(start, end) / np.linalg.norm(start) / np.linalg.norm(end))
    return np.stack([(np.sin((1 - t) * angle) * start + np.sin(t * angle) * end) / np.sin(angle)
                     for t in np.arange(steps) / steps])


def interpolation(generator: Generator, seed: int) -> Iterator[np.ndarray]:
    waypoints = np.concatenate(list(generator.noise(WAYPOINTS, seed)))
    for start, end in zip(waypoints, np.roll(waypoints, -1, axis=0)):
        yield from generator.pictures(great_circle(start, end, FRAMES_BETWEEN))


def write_pictures(generator: Generator, folder: Path, count: int, seed: int) -> None:
    def write(numbered: Tuple[int, np.ndarray]) -> None:
        images.write(folder / f"{numbered[0]:06}.png", numbered[1])

    written = map_ahead(write, enumerate(generator.sample(count, seed)), ahead=16)
    for _ in progress.bar(written, "generating", total=count, unit=" pictures"):
        pass


@cli.command
def main() -> None:
    flags = cli.Parser("dcgan.generate", __doc__, "runs/dcgan-001 --count 100 --out faces")
    flags.add_argument("generator", type=cli.path, metavar="RUN|MODEL")
    flags.add_argument("--out", type=cli.path, metavar="DIR", help="an empty folder for the pictures")
    flags.add_argument("--count", type=cli.whole(1, 10 ** 6), metavar="N",
                       help="write N PNG files (default 64, unless something else is asked for)")
    flags.add_argument("--grid", action="store_true", help="write grid.png, of the first 64 pictures")
    flags.add_argument("--interpolate", action="store_true",
                       help="write interpolation.gif, a loop through the first 8 pictures")
    flags.add_argument("--onnx", type=cli.path, metavar="FILE",
                       help="export the generator, giving RGB at any batch size")
    flags.add_argument("--npz", type=cli.path, metavar="FILE", help="export the weights, for a port")
    flags.add_seed()
    engine.add_flags(flags)
    arguments = flags.parse_args()
    out, seed = arguments.out, arguments.seed
    exports = [path for path in (arguments.onnx, arguments.npz) if path]
    figures_asked = arguments.grid or arguments.interpolate
    if not out and (arguments.count or figures_asked or not exports):
        raise UserError("give --out DIR for the pictures, or --onnx FILE (see --help)")
    if out:
        files.require_empty(out)
    for path in exports:
        files.require_new(path)

    runtime.configure(arguments.device, arguments.plain)
    generator = Generator(arguments.generator)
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
    if out:
        with locks.filling(out):
            if arguments.count or not figures_asked:
                write_pictures(generator, out, arguments.count or GRID_PICTURES, seed)
            if arguments.grid:
                count = min(arguments.count or GRID_PICTURES, GRID_PICTURES)
                images.write(out / listing.GRID, sheets.sheet(list(generator.sample(count, seed))))
            if arguments.interpolate:
                sheets.write_gif(out / listing.INTERPOLATION, interpolation(generator, seed), 60)
        print(out)


if __name__ == "__main__":
    main()
