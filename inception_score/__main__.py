"""Inception Score of a generator or of pictures; with --real also FID, KID, precision and recall."""
import cntk_common.preflight  # noqa: F401

import argparse
import itertools
import json
from pathlib import Path
from typing import Any, Dict

from cntk_common import engine
from cntk_common.engine import runtime
from inception_score import snapshots
from inception_score.features import Inception
from inception_score.scoring import Protocol, RealSet, score
from inception_score.sources import GENERATED, open_pictures
from support import cli, files, tables
from support.pictures import images, listing


def as_text(result: Dict[str, Any]) -> str:
    lines = ["Inception Score  {inception_score:.4f} +- {inception_score_std:.4f}"]
    if result["fid"] is not None:
        lines += ["  of the real set  {real_inception_score:.4f} +- {real_inception_score_std:.4f}",
                  "FID              {fid:.3f}", "KID              {kid:.5f}",
                  "Precision        {precision:.3f}", "Recall           {recall:.3f}"]
    stated = (f"{name} {value}" for name, value in result["protocol"].items() if name != "weights_sha256")
    return "\n".join([*(line.format(**result) for line in lines), f"Protocol: {', '.join(stated)}"])


def unused_name(stem: str, *endings: str) -> Path:
    """With the first of the endings, and free with any of them."""
    names = (Path(f"{stem}-{number:03}{endings[0]}") for number in itertools.count(1))
    return next(name for name in names if not any(name.with_suffix(ending).exists() for ending in endings))


def score_snapshots(arguments: argparse.Namespace, inception: Inception, protocol: Protocol) -> None:
    results = snapshots.score_all(snapshots.find(arguments.source), arguments.real, arguments.count,
                                  inception, protocol)
    table = unused_name("snapshots", ".csv", ".png")
    snapshots.write(table, results)
    print(json.dumps(results) if arguments.json else tables.read_csv(table).to_string(index=False))
    cli.note(f"The table is {table}, and its curve {table.with_suffix('.png')}")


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
    flags.add_argument("--snapshots", action="store_true",
                       help="score each snapshot of a run, into a new snapshots-NNN.csv and .png here")
    flags.add_argument("--json", action="store_true", help="print one JSON object")
    flags.add_argument("--batch-size", type=cli.whole(1, 256), default=8, metavar="N", help="default 8")
    flags.add_argument("--weights", type=cli.path, metavar="FILE", help="Inception-v3, for use offline")
    flags.add_seed()
    engine.add_flags(flags)
    arguments = flags.parse_args()
    of_snapshots = arguments.snapshots or (arguments.source.name == "snapshots"
                                           and listing.is_run(arguments.source.parent))
    if arguments.neighbours:
        if not arguments.real or of_snapshots or arguments.neighbours.suffix != ".png":
            flags.error("--neighbours needs --real, one generator, and a name that ends in .png")
        files.require_new(arguments.neighbours)

    runtime.configure(arguments.device, arguments.plain)
    protocol = Protocol(arguments.splits, arguments.seed, not arguments.no_shuffle)
    inception = Inception(arguments.weights, arguments.batch_size)
    if of_snapshots:
        return score_snapshots(arguments, inception, protocol)
    pictures = open_pictures(arguments.source, arguments.count, arguments.seed)
    real = RealSet(arguments.real, pictures.size, protocol) if arguments.real else None
    result, sheet = score(pictures, real, inception, protocol)
    print(json.dumps(result) if arguments.json else as_text(result))
    if sheet is not None:
        path = arguments.neighbours or unused_name("neighbours", ".png")
        images.write(path, sheet)
        cli.note(f"Samples beside their nearest real pictures: {path}")


if __name__ == "__main__":
    main()
