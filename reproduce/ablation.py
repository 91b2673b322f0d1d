"""Train preset `stable` with its choices changed, to see what each is worth."""
import cntk_common.preflight  # noqa: F401

from typing import Optional

from dcgan import cntk_trainer, flags, stable
from dcgan.recipes import STABLE, Stable
from reproduce.plan import ABLATIONS
from support import cli

COMMAND = flags.Command("dcgan", "reproduce.ablation", {"stable": STABLE}, recommended="stable")


@cli.command
def main() -> Optional[int]:
    parser = cntk_trainer.parser(COMMAND, __doc__)
    parser.set_defaults(preset="stable")
    parser.add_argument("--change", choices=list(ABLATIONS))
    arguments = parser.parse_args()
    vars(arguments).update(ABLATIONS.get(arguments.change, {}))  # as if these settings had flags
    return cntk_trainer.train(COMMAND, arguments, {Stable: stable.build})


if __name__ == "__main__":
    main()
