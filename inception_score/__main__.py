"""Inception Score of a generator or of pictures; with --real also FID, KID, precision and recall."""
import cntk_common.preflight  # noqa: F401

import itertools
import json
from pathlib import Path
from typing import Any, Dict

from cntk_common import engine
from cntk_common.engine import runtime
from inception_score.features import Inception
from inception_score.scoring import Protocol, RealSet, score
from inception_score.sources import GENERATED, open_pictures
from support import cli, files
from support.pictures import images


def as_text(result: Dict[str, Any]) -> str:
    lines = ["Inception Score  {inception_score:.4f} +- {inception_score_std:.4f}"]
    if result["fid"] is not None:
        lines += ["  of the real set  {real_inception_score:.4f} +- {real_inception_score_std:.4f}",
                  "FID              {fid:.3f}", "KID              {kid:.5f}",
                  "Precision        {precision:.3f}", "Recall           {recall:.3f}"]
    stated = (f"{name} {value}" for name, value in result["protocol"].items() if name != "weights_sha256")
    return "\n".join([*(line.format(**result) for line in lines), f"Protocol: {', '.join(stated)}"])


def unused_sheet_name() -> Path:
    names = (Path(f"neighbours-{number:03}.png") for number in itertools.count(1))
    return next(name for name in names if not name.exists())


@cli.command
def main() -> None:
    flags = cli.Parser("inception_score", __doc__, "runs/dcgan-001 --real my_faces")
    flags.add_argument("source", type=cli.path, metavar="RUN|MODEL|DIR|MAP|ARRAY")
    flags.add_argument("--real", type=cli.path, metavar="DIR|MAP|ARRAY", help="pictures to compare with")
    flags.add_argument("--count", type=cli.whole(1, 200_000), metavar="N",
                       help=f"pictures to score (default: {GENERATED} generated ones, or all files)")
    flags.add_argument("--splits", type=cli.whole(1, 200_000), default=10, metavar="N", help="default 10")
    flags.add_argument("--no-shuffle", action="store_true", help="split in the pictures' own order")
    flags.add_argument("--neighbours", type=cli.path, metavar="PNG", help="where the sheet of nearest "
                       "real pictures goes (default: a new neighbours-NNN.png here)")
    flags.add_argument("--json", action="store_true", help="print one JSON object")
    flags.add_argument("--batch-size", type=cli.whole(1, 256), default=8, metavar="N", help="default 8")
    flags.add_argument("--weights", type=cli.path, metavar="FILE", help="Inception-v3, for use offline")
    flags.add_seed()
    engine.add_flags(flags)
    arguments = flags.parse_args()
    if arguments.neighbours:
        if not arguments.real or arguments.neighbours.suffix != ".png":
            flags.error("--neighbours needs --real, and a name that ends in .png")
        files.require_new(arguments.neighbours)

    runtime.configure(arguments.device, arguments.plain)
    protocol = Protocol(arguments.splits, arguments.seed, not arguments.no_shuffle)
    pictures = open_pictures(arguments.source, arguments.count, arguments.seed)
    real = RealSet(arguments.real, pictures.size, protocol) if arguments.real else None
    result, sheet = score(pictures, real, Inception(arguments.weights, arguments.batch_size), protocol)
    print(json.dumps(result) if arguments.json else as_text(result))
    if sheet is not None:
        path = arguments.neighbours or unused_sheet_name()
        images.write(path, sheet)
        cli.note(f"Samples beside their nearest real pictures: {path}")


if __name__ == "__main__":
    main()
