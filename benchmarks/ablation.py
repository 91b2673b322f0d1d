"""Train preset `stable` with one of its choices changed, to see what that choice is worth."""
import cntk_common.preflight  # noqa: F401

from typing import Optional

from benchmarks.study_plan import ABLATIONS
from cntk_common import cli
from dcgan import loop
from dcgan_training import TRAINER


@cli.command
def main() -> Optional[int]:
    trainer = TRAINER._replace(module="benchmarks.ablation", presets={"stable": TRAINER.presets["stable"]})
    parser = trainer.parser(__doc__)
    parser.set_defaults(preset="stable")
    parser.add_argument("--change", choices=list(ABLATIONS))
    arguments = parser.parse_args()
    vars(arguments).update(ABLATIONS.get(arguments.change, {}))  # as if these settings had flags
    return loop.train(trainer, arguments)


if __name__ == "__main__":
    main()
