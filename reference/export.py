"""Write a fixture: what a port of one of the GAN trainers is given, and what it must compute."""
import cntk_common.preflight  # noqa: F401

from dataclasses import asdict, replace
from typing import Dict, Mapping, Tuple

import dcgan_training
from cntk_common import engine
from cntk_common.engine import runtime
from dcgan import recipes
from dcgan.cntk_trainer import Build
from gradient_penalty import algorithm
from reference import fixture
from reference.recorder import Recorder
from support import cli, files, locks

TRAINERS: Dict[str, Tuple[Build, Mapping[str, recipes.Settings]]] = {
    "dcgan": (dcgan_training.build, recipes.DCGAN_PRESETS),
    "gradient_penalty": (algorithm.build, recipes.GRADIENT_PENALTY_PRESETS)}
DESCRIBED = ("preset", "size", "G_width", "D_width", "batch_size", "learning_rate", "beta1", "beta2",
             "clip", "critic_steps", "penalty_weight", "seed")
NEUTRAL = {"clip": None, "critic_steps": 1, "penalty_weight": 0.0}  # for a recipe that has no such setting


@cli.command
def main() -> None:
    flags = cli.Parser("reference.export", __doc__, "--out fixtures/dcgan")
    flags.add_argument("--out", type=cli.path, required=True, metavar="DIR", help="an empty folder")
    flags.add_argument("--trainer", choices=list(TRAINERS), default="dcgan")
    flags.add_argument("--preset", choices=["small", "quick", "article"], default="small",
                       help="small (the default) is the article's recipe on a narrow 32x32 network")
    flags.add_seed()
    engine.add_flags(flags)
    arguments = flags.parse_args()
    files.require_empty(arguments.out)
    runtime.configure(arguments.device, arguments.plain)

    build, presets = TRAINERS[arguments.trainer]
    small = replace(presets["article"], preset="small", size=32, G_width=8, D_width=8)
    settings = recipes.resolve(presets.get(arguments.preset, small), {"seed": arguments.seed})
    recorder = Recorder(build(settings), settings)
    recorder.probe()
    recorder.train()
    recorder.optimise()

    values = {**NEUTRAL, **asdict(settings)}
    with locks.filling(arguments.out):
        fixture.write(arguments.out / fixture.INPUTS, recorder.inputs)
        fixture.write(arguments.out / fixture.RESULTS, recorder.results)
        files.write_json(arguments.out / fixture.DESCRIPTION, {
            "format": fixture.FORMAT, "trainer": arguments.trainer, "computed_on": runtime.description,
            "settings": {name: values[name] for name in DESCRIBED}, "checks": recorder.checks})
    print(f"{len(recorder.checks)} tensors to check, in {arguments.out}")


if __name__ == "__main__":
    main()
