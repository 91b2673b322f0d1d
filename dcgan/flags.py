"""The flags that the GAN trainers share, and how they become `Settings`."""
import argparse
from pathlib import Path
from typing import Any, Callable, Iterable, Mapping, NamedTuple, Optional

from cntk_common import cli, listing, ranks
from cntk_common.errors import UserError
from cntk_common.runs import Run, given_flags
from dcgan.gan import Gan
from dcgan.settings import SIZES, Settings, resolve


class Trainer(NamedTuple):
    name: str  # in settings.json, and of its folders under runs/
    module: str
    build: Callable[[Settings], Gan]
    presets: Mapping[str, Settings]
    demo: Mapping[str, Any]  # what differs from `quick` when neither data nor a preset is given
    recommended: str  # the preset for a few hundred pictures

    @property
    def program(self) -> str:
        return cli.program(self.module)

    def parser(self, description: Optional[str]) -> cli.Parser:
        flags = parser(self.module, description, self.presets, self.recommended)
        flags.add_engine_flags()
        return flags


def parser(module: str, description: Optional[str], presets: Iterable[str], recommended: str) -> cli.Parser:
    flags = cli.Parser(module, description, f"--data my_faces --preset {recommended}")
    flags.add_argument("--data", type=cli.path, metavar="DIR|MAP",
                       help=f"pictures or a map file (default: ./{listing.MAP_NAME} if there is "
                       "one, else the built-in faces)")
    flags.add_argument("--preset", choices=list(presets),
                       help="default: article with your own data, quick with the built-in faces")
    flags.add_argument("--size", type=int, choices=SIZES, help="side of the pictures, in pixels")
    flags.add_argument("--iterations", type=cli.whole(1, 10 ** 8), metavar="N",
                       help="in all; with --resume it may extend a run")
    flags.add_argument("--batch-size", type=cli.whole(1, 65536), metavar="N",
                       help="over all MPI ranks together (default 16; 32 in preset revised)")
    flags.add_argument("--learning-rate", type=cli.real(1e-12, 1), metavar="X",
                       help="Adam's real step, as PyTorch means it")
    flags.add_run_flags()
    return flags


def settings_from(arguments: argparse.Namespace, run: Run, presets: Mapping[str, Settings],
                  demo: Mapping[str, Any]) -> Settings:
    given = given_flags(arguments, Settings)
    if arguments.resume:
        settings = run.resumed_settings(Settings, given, "iterations")
    else:
        if "data" not in given and Path(listing.MAP_NAME).is_file():
            given["data"] = str(Path(listing.MAP_NAME).absolute())
        if "data" not in given and "preset" not in given:
            given = {"preset": "quick", **demo, **given}
        settings = resolve(presets[given.get("preset", "article")], given)
    if settings.batch_size < ranks.count():
        raise UserError(f"{ranks.count()} ranks cannot share a batch of {settings.batch_size}; "
                        "use fewer ranks or a larger --batch-size")
    return settings
