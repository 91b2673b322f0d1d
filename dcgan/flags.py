"""The flags that the GAN trainers share, and how they become `Settings`."""
import argparse
from dataclasses import asdict
from pathlib import Path
from typing import Any, Dict, Mapping, NamedTuple, Optional, Tuple

from dcgan import recipes
from dcgan.recipes import SIZES, Settings, resolve
from support import cli, ranks
from support.errors import UserError
from support.pictures import maps
from support.runs.folder import Run, given_flags, record_near


class Command(NamedTuple):
    name: str  # in settings.json, and of its folders under runs/
    module: str
    presets: Mapping[str, Settings]
    recommended: str  # the preset for a few hundred pictures
    demo: Mapping[str, Any] = {}  # what differs from `quick` when neither data nor a preset is given

    @property
    def program(self) -> str:
        return cli.program(self.module)


def parser(command: Command, description: Optional[str]) -> cli.Parser:
    flags = cli.Parser(command.module, description, f"--data my_faces --preset {command.recommended}")
    flags.add_argument("--data", type=cli.path, metavar="DIR|MAP",
                       help=f"pictures or a map file (default: ./{maps.NAME} if there is "
                       "one, else the built-in faces)")
    flags.add_argument("--preset", choices=list(command.presets),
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


def add_penalty_flags(flags: cli.Parser) -> None:
    flags.add_argument("--critic-steps", type=cli.whole(1, 100), metavar="N",
                       help="DCGAN-GP: for each step of the generator (default 5)")
    flags.add_argument("--penalty-weight", type=cli.real(0, 1e6), metavar="X", help="DCGAN-GP: default 10")


def _inherited(command: Command, given: Mapping[str, Any]) -> Dict[str, Any]:
    """From the run that --init names: its pictures and networks, and its recipe unless another is wanted."""
    record = record_near(Path(given["init"]))
    if record is None or record["trainer"] == "classify":
        return {}
    earlier = recipes.from_record(record)
    names = ["data", "size", "G_width", "D_width"]
    preset = command.presets.get(given.get("preset", earlier.preset))
    if preset and (type(preset), preset.preset) == (type(earlier), earlier.preset):
        names += ["preset", "iterations", "batch_size", "learning_rate", "critic_steps", "penalty_weight"]
    values = asdict(earlier)
    if isinstance(preset, recipes.Stable):  # whose own limit at a large size would change the networks
        values.setdefault("most_channels", recipes.Stable.most_channels)
        names.append("most_channels")
    return {name: value for name, value in values.items() if name in names and value is not None}


def _new_settings(command: Command, given: Dict[str, Any]) -> Settings:
    if "init" in given:
        given = {**_inherited(command, given), **given}
    if "data" not in given and Path(maps.NAME).is_file():
        given = {"data": str(Path(maps.NAME).absolute()), **given}
    if "data" not in given and "preset" not in given:
        given = {"preset": "quick", **command.demo, **given}
    name = given.get("preset", "article")
    if name not in command.presets:
        raise UserError(f"this trainer has no preset {name}; choose from {', '.join(command.presets)}")
    for setting in given:
        if not hasattr(command.presets[name], setting):
            raise UserError(f"{cli.flag(setting)} means nothing to this trainer; leave it out")
    return resolve(command.presets[name], given)


def open_run(command: Command, arguments: argparse.Namespace) -> Tuple[Run, Settings]:
    run = Run(command.name, command.program, arguments.out, arguments.resume)
    given = given_flags(arguments, *recipes.RECIPES.values())
    if run.is_resumed:
        settings = run.resumed_settings(recipes.from_record, given)
    else:
        settings = _new_settings(command, given)
    if settings.batch_size < ranks.count():
        raise UserError(f"{ranks.count()} ranks cannot share a batch of {settings.batch_size}; "
                        "use fewer ranks or a larger --batch-size")
    return run, settings
