"""Write a fixture: what a port is given, and what it must compute. reference/fixtures has the small ones."""
import cntk_common.preflight  # noqa: F401

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Dict, Mapping, Tuple

import dcgan_training
from cntk_common import engine
from cntk_common.engine import runtime
from dcgan import recipes, stable
from dcgan.cntk_trainer import Build
from gradient_penalty import algorithm
from reference import fixture
from reference.recording import classifier, scorer
from reference.recording.gan import GanRecorder
from reference.recording.recording import Recording
from support import cli, files, locks
from support.errors import UserError

# Each recipe's builder, the preset that `small` narrows, and its presets.
GANS: Dict[str, Tuple[Build, str, Mapping[str, recipes.Settings]]] = {
    "dcgan": (dcgan_training.build, "article", recipes.DCGAN_PRESETS),
    "gradient_penalty": (algorithm.build, "article", recipes.GRADIENT_PENALTY_PRESETS),
    "stable": (stable.build, "stable", {"stable": recipes.STABLE}),
}
OTHERS: Dict[str, Any] = {"lenet": classifier, "scorer": scorer}
# For a recipe that has no such setting.
NEUTRAL: Dict[str, Any] = {"clip": None, "critic_steps": 1, "penalty_weight": 0.0}
OF_RUNS = ("data", "init", "iterations", "checkpoint_every")


def described_settings(trainer: str, preset: str, seed: int) -> Dict[str, Any]:
    if trainer in OTHERS:
        presets = {"small": {**OTHERS[trainer].SETTINGS, "seed": seed}}
    else:
        _, narrowed, full = GANS[trainer]
        small = replace(full[narrowed], preset="small", size=32, G_width=8, D_width=8)
        presets = {name: {**NEUTRAL, **asdict(recipes.resolve(settings, {"seed": seed}))}
                   for name, settings in {"small": small, **full}.items()}
    if preset not in presets:
        raise UserError(f"--trainer {trainer} has no preset {preset}; choose from {', '.join(presets)}")
    return {name: value for name, value in presets[preset].items() if name not in OF_RUNS}


def record(trainer: str, described: Mapping[str, Any], recording: Recording) -> None:
    if trainer in OTHERS:
        OTHERS[trainer].record(recording, described["seed"])
    else:
        settings = recipes.from_values(trainer, described)
        GanRecorder(GANS[trainer][0](settings), settings, recording).record()


def export(trainer: str, described: Mapping[str, Any], out: Path) -> None:
    recording = Recording(out)
    record(trainer, described, recording)
    fixture.write(out / fixture.INPUTS, recording.inputs)
    fixture.write(out / fixture.RESULTS, recording.results)
    files.write_json(out / fixture.DESCRIPTION, {
        "format": fixture.FORMAT, "trainer": trainer, "computed_on": runtime.description,
        "settings": described, "checks": recording.checks})
    print(f"{len(recording.checks)} tensors to check, in {out}")


def replay(folder: Path, out: Path) -> None:
    description = fixture.read_description(folder)
    if description["format"] < fixture.FORMAT or description["trainer"] not in (*GANS, *OTHERS):
        raise UserError("--replay takes a fixture that this release's reference.export wrote")
    recording = Recording(folder, files.read_npz(folder / fixture.INPUTS))
    record(description["trainer"], description["settings"], recording)
    fixture.write(out / fixture.RESULTS, recording.results)
    print(out / fixture.RESULTS)


@cli.command
def main() -> None:
    flags = cli.Parser("reference.export", __doc__, "--preset article --out fixture")
    flags.add_argument("--out", type=cli.path, required=True, metavar="DIR", help="an empty folder")
    flags.add_argument("--trainer", choices=[*GANS, *OTHERS], default="dcgan")
    flags.add_argument("--preset", choices=["small", *recipes.PRESETS], default="small",
                       help="small (the default) is the recipe on a narrow 32x32 network")
    flags.add_argument("--replay", type=cli.path, metavar="FIXTURE",
                       help="instead, compute that fixture's results.npz again, as a port would")
    flags.add_seed()
    engine.add_flags(flags)
    flags.set_defaults(device="cpu")  # a card has not been checked until it has been compared with this
    arguments = flags.parse_args()
    described = described_settings(arguments.trainer, arguments.preset, arguments.seed)
    runtime.configure(arguments.device, arguments.plain)
    with locks.filling(arguments.out):
        if arguments.replay:
            replay(arguments.replay, arguments.out)
        else:
            export(arguments.trainer, described, arguments.out)


if __name__ == "__main__":
    main()
