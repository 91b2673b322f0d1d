"""Train DCGAN-GP. With no data, run a short demo on the built-in faces."""
import cntk_common.preflight  # noqa: F401

from typing import Optional

from cntk_common import cli
from dcgan import flags, loop
from dcgan.settings import GRADIENT_PENALTY_PRESETS
from gradient_penalty.algorithm import build

DEMO = {"size": 32, "iterations": 1500}  # at five critic steps an iteration, `quick` is not


@cli.command
def main() -> Optional[int]:
    trainer = flags.Trainer("gradient_penalty", "gradient_penalty", build, GRADIENT_PENALTY_PRESETS, DEMO,
                            recommended="quick")
    parser = trainer.parser(__doc__)
    parser.add_argument("--critic-steps", type=cli.whole(1, 100), metavar="N",
                        help="for each step of the generator (default 5)")
    parser.add_argument("--penalty-weight", type=cli.real(0, 1e6), metavar="X", help="default 10")
    return loop.train(trainer, parser.parse_args())


if __name__ == "__main__":
    main()
