"""Train DCGAN-GP. With no data, run a short demo on the built-in faces."""
import cntk_common.preflight  # noqa: F401

from typing import Optional

from dcgan import cntk_trainer, flags
from dcgan.recipes import GRADIENT_PENALTY_PRESETS, GradientPenalty
from gradient_penalty.algorithm import build
from support import cli

DEMO = {"size": 32, "iterations": 1500}  # at five critic steps an iteration, `quick` is not
COMMAND = flags.Command("gradient_penalty", "gradient_penalty", GRADIENT_PENALTY_PRESETS, "quick", DEMO)


@cli.command
def main() -> Optional[int]:
    parser = cntk_trainer.parser(COMMAND, __doc__)
    flags.add_penalty_flags(parser)
    return cntk_trainer.train(COMMAND, parser.parse_args(), {GradientPenalty: build})


if __name__ == "__main__":
    main()
