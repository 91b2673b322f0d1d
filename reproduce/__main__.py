"""Train and measure every result in the manual, and write them on one page. Run it again to go on.

docs/results.md says where to get the data. Without --only, it does every part that it has the data for.
"""
import cntk_common.preflight  # noqa: F401

import argparse
import fnmatch
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Dict, Mapping, Optional, Sequence

from reproduce import data, page
from reproduce.jobs import Stopped
from reproduce.plan import PARTS, Part
from reproduce.work import Work
from support import cli, machine, progress
from support.errors import UserError
from support.runs import stopping


def absolute_path(text: str) -> Path:
    """The commands that do the work run in another folder."""
    return cli.path(text).absolute()


def parse_flags() -> argparse.Namespace:
    flags = cli.Parser("reproduce", __doc__, "--faces portraits --pets train --out runs/results")
    flags.add_argument("--faces", type=absolute_path, metavar="DIR", help="the portraits")
    flags.add_argument("--pets", type=absolute_path, metavar="DIR", help="the folder train of Dogs vs. Cats")
    flags.add_argument("--cifar", type=absolute_path, metavar="FILE",
                       help="CIFAR-10's data_batch_1.bin, or an .npz with its `images`")
    flags.add_argument("--out", type=absolute_path, required=True, metavar="DIR",
                       help="an empty folder, or the one to go on in; it keeps a copy of the data")
    flags.add_argument("--only", nargs="+", metavar="NAME",
                       help=f"in this order; * stands for any text. Of {', '.join(PARTS)}")
    flags.add_argument("--threads", type=cli.whole(1, 1024), default=1, metavar="N",
                       help="for each part (default 1); they change the rounding, and so a GAN's course")
    flags.add_argument("--jobs", type=cli.whole(1, 64), metavar="N",
                       help="parts at a time (default: as many as the cores have room for)")
    flags.add_argument("--squeezenet-weights", type=absolute_path, metavar="FILE", help="for use offline")
    flags.add_argument("--dry-run", action="store_true", help="only say how long each part takes")
    arguments = flags.parse_args()
    arguments.jobs = arguments.jobs or max(1, machine.core_count() // arguments.threads)
    return arguments


def chosen_parts(arguments: argparse.Namespace) -> Dict[str, Part]:
    def lacking_flag(part: Part) -> Optional[str]:
        if not part.data or data.is_prepared(part.data, arguments.out):
            return None
        return None if getattr(arguments, data.FLAGS[part.data]) else f"--{data.FLAGS[part.data]}"

    if not arguments.only:
        for flag in sorted(set(filter(None, map(lacking_flag, PARTS.values())))):
            cli.note(f"Leaving out the parts that need {flag}.")
        longest_first = sorted(PARTS, key=lambda name: -PARTS[name].minutes)  # so that all jobs end together
        return {name: PARTS[name] for name in longest_first if not lacking_flag(PARTS[name])}
    chosen = {}
    for pattern in arguments.only:
        names = fnmatch.filter(PARTS, pattern)
        if not names:
            raise UserError(f"no part is called {pattern}; --help lists them")
        for name in names:
            if lacking_flag(PARTS[name]):
                raise UserError(f"{name} needs data that {arguments.out} does not have yet; "
                                f"give {lacking_flag(PARTS[name])}")
            chosen[name] = PARTS[name]
    return chosen


def forecast(parts: Mapping[str, Part], work: Work, jobs: int, threads: int) -> None:
    loads = [0.0] * jobs
    for name, part in parts.items():
        seconds = 60 * part.minutes / threads
        loads[loads.index(min(loads))] += seconds
        begun = ", less what is done" if work.run(name).exists() else ""
        cli.note(f"{name:20} {progress.duration(seconds)}{begun}")
    if parts:
        cli.note(f"About {progress.duration(max(loads))} in all, {jobs} at a time, on cores as fast as "
                 f"an AMD Zen 5's. Progress is in {work.folder / 'logs'}. "
                 "Ctrl-C saves checkpoints and stops.")


def prepare_data(parts: Mapping[str, Part], work: Work, arguments: argparse.Namespace,
                 signals: Sequence[int]) -> None:
    for name in sorted({part.data for part in parts.values() if part.data}):
        if not data.is_prepared(name, work.folder):
            data.prepare(name, getattr(arguments, data.FLAGS[name]), work.folder, work.job(name, signals))


def complete(parts: Mapping[str, Part], work: Work, arguments: argparse.Namespace,
             signals: Sequence[int]) -> Dict[str, str]:
    """Gives the outcome of each part. One that fails does not hold up the others."""
    def attempt(name: str) -> str:
        own_weights = arguments.squeezenet_weights if name == "squeezenet" else None
        try:
            if signals:
                raise Stopped
            work.complete(name, parts[name], work.job(name, signals, arguments.threads),
                          ["--weights", own_weights] if own_weights else [])
        except Stopped:
            return "stopped"
        except (UserError, OSError) as error:
            cli.note(f"{name} FAILED: {error}")
            return "failed"
        cli.note(f"{name} is finished.")
        return "finished"

    with ThreadPoolExecutor(arguments.jobs) as pool:
        return dict(zip(parts, pool.map(attempt, parts)))


@cli.command
def main() -> Optional[int]:
    arguments = parse_flags()
    work = Work(arguments.out)
    parts = {name: part for name, part in chosen_parts(arguments).items() if not work.result(name, part)}
    forecast(parts, work, arguments.jobs, arguments.threads)
    if arguments.dry_run:
        return None

    work.own()
    with stopping.signals_noted() as signals:
        try:
            prepare_data(parts, work, arguments, signals)
            outcomes = complete(parts, work, arguments, signals)
        except Stopped:
            outcomes = dict.fromkeys(parts, "stopped")
        print(page.write(work, PARTS), end="")
    cli.note(f"This page is {work.folder / page.NAME}.")

    failed = [name for name, outcome in outcomes.items() if outcome == "failed"]
    if failed:
        raise UserError(f"{', '.join(failed)} failed, as said above; mend that and run this command again")
    if "stopped" in outcomes.values():
        cli.note("Stopped. Run this command again to go on.")
        return 128 + (signals[0] if signals else signal.SIGTERM)
    return None


if __name__ == "__main__":
    main()
