"""Train a classifier. With no preset: a new head on a pretrained, frozen ResNet-50."""
import cntk_common.preflight  # noqa: F401

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Dict, Mapping, Optional

from classify import layout
from classify.settings import PRESETS, Settings, from_record
from cntk_common import engine
from cntk_common.engine import runtime
from support import cli, machine, ranks
from support.runs.folder import Run, given_flags, record_near

BYTES_PER_PICTURE = {"lenet": 5e6, "alexnet": 12e6, "squeezenet": 40e6, "resnet50": 0}  # in a batch
BYTES_BESIDE_GPU = 6e5  # the picture itself


def inherited(source: Path, given: Mapping[str, Any]) -> Dict[str, Any]:
    """From the run that --init names: its pictures, and its recipe unless another is wanted."""
    record = record_near(source)
    if record is None or record["trainer"] != "classify":
        return {}
    earlier = asdict(from_record(record))
    if given.get("preset", earlier["preset"]) != earlier["preset"]:
        return {"data": earlier["data"]}
    return {name: value for name, value in earlier.items() if name not in ("data_version", "seed")}


@cli.command
def main() -> Optional[int]:
    flags = cli.Parser("classify.train", __doc__, "--data PetImages")
    flags.add_argument("--data", type=cli.path, metavar="DIR",
                       help="files named like cat.0.jpg, or a folder for each class; also inside "
                       "train, validation and test")
    layout.add_flags(flags)
    flags.add_argument("--preset", choices=list(PRESETS), metavar="NAME", help=", ".join(PRESETS))
    flags.add_argument("--epochs", type=cli.whole(1, 10 ** 5), metavar="N",
                       help="in all; with --resume it may extend a run")
    flags.add_argument("--count", type=cli.whole(4, 10 ** 8), metavar="N",
                       help="use the first N pictures, as many of each class")
    flags.add_argument("--batch-size", type=cli.whole(1, 65536), metavar="N",
                       help="over all MPI ranks together (default 30)")
    flags.add_argument("--learning-rate", type=cli.real(1e-12, 1), metavar="X",
                       help="the real step, as PyTorch means it")
    flags.add_argument("--weights", type=cli.path, metavar="FILE",
                       help="the pretrained network, for use offline")
    flags.add_run_flags()
    engine.add_flags(flags)
    arguments = flags.parse_args()
    given = given_flags(arguments, Settings)
    if arguments.init and not arguments.resume:
        given = {**inherited(arguments.init, given), **given}
    if not ("data" in given or arguments.resume):
        flags.error("give --data DIR, or --resume DIR")

    from classify import classifier, dataset, trainer  # SciPy is slow to import, and --help needs none
    from support.runs import loop

    runtime.configure(arguments.device, arguments.plain)
    run = Run("classify", flags.prog, arguments.out, arguments.resume)
    if run.is_resumed:
        settings = run.resumed_settings(from_record, given)
    else:
        settings = replace(PRESETS[given.get("preset", "default")], **given)
    machine.require_memory(
        (BYTES_BESIDE_GPU if runtime.gpu else BYTES_PER_PICTURE[settings.network])
        * settings.batch_size * ranks.local_count() / ranks.count(),
        f"a batch of {settings.batch_size}", "use a smaller --batch-size")
    data = dataset.Dataset(settings)
    weights = classifier.load_weights(settings)
    if settings.weights and not weights:
        flags.error(f"preset {settings.preset} has no pretrained weights; leave out --weights")
    return loop.train(run, trainer.ClassifierTrainer(classifier.Classifier(settings, data, weights)))


if __name__ == "__main__":
    main()
