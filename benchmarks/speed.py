"""Time the tuned path, --plain and PyTorch by turns, and print the table. Use an idle machine."""
import cntk_common.preflight  # noqa: F401

import functools
import itertools
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any, Callable, Dict, List, Sequence

from more_itertools import padded

from benchmarks import inputs
from benchmarks.measure import ROOT, Cost, Worker, command_cost
from classify.networks import resnet50
from support import cli, downloads

PYTHON = (sys.executable, "-m")
CNTK = (*PYTHON, "benchmarks.cntk_cases")
TORCH = (ROOT / ".envs/peers/bin/python", "-m", "benchmarks.torch_cases")
Turns = Sequence[Cost]  # of one side, in order
Row = Callable[[], List[Turns]]  # tuned, plain, PyTorch and compiled PyTorch, as far as the row has them


def by_turns(sides: Sequence[Callable[[], Cost]], rounds: int) -> List[Turns]:
    return list(zip(*([side() for side in sides] for _ in range(rounds))))


def inside(*case: Any, rounds: int = 5, per: int = 1) -> Row:
    def row() -> List[Turns]:
        workers = [Worker([*side, *case]) for side in (
            (*CNTK, "tuned"), (*CNTK, "plain"), (*TORCH, "eager"), (*TORCH, "compiled"))]
        sides = by_turns([worker.cost for worker in workers], rounds)
        for worker in workers:
            worker.close()
        return [[cost._replace(seconds=cost.seconds / per) for cost in turns] for turns in sides]
    return row


def commands(ours: Callable[[], Sequence[Any]], theirs: Callable[[], Sequence[Any]], rounds: int) -> Row:
    return lambda: by_turns([lambda: command_cost([*PYTHON, *ours()]),
                             lambda: command_cost([*PYTHON, *ours(), "--plain"]),
                             lambda: command_cost([*TORCH, *theirs()])], rounds)


def alone(words: Callable[[], Sequence[Any]]) -> Row:
    return lambda: by_turns([lambda: command_cost([*PYTHON, *words()])], 3)


def rows(work: Path) -> Dict[str, Row]:
    fresh = (work / str(number) for number in itertools.count()).__next__
    pets = functools.lru_cache(maxsize=None)(lambda count: inputs.pets(fresh(), count))
    photos = functools.lru_cache(maxsize=None)(lambda: inputs.portraits(fresh(), 10, 4000, 3000))

    @functools.lru_cache(maxsize=None)
    def output_of(*words: Any, flag: str = "--out") -> Path:
        out = fresh()
        command_cost([*PYTHON, *words, flag, out])
        return out

    def gan(name: str, size: int, batch: int, iterations: int, rounds: int = 15) -> Row:
        return inside("gan", name, size, batch, iterations, rounds=rounds, per=iterations)

    def epoch(preset: str, count: int, batch: int = 30, rounds: int = 3) -> Row:
        return lambda: inside("epoch", preset, pets(count), batch, rounds=rounds)()

    def predict(count: int, rounds: int) -> Row:
        return commands(lambda: ["classify.predict", output_of("classify.train", "--data", pets(8)),
                                 pets(count)],
                        lambda: ["predict", pets(count)], rounds)

    def generate(size: int, count: int) -> Row:
        run = functools.partial(output_of, "dcgan_training", "--size", size, "--iterations", 1)
        return commands(lambda: ["dcgan.generate", run(), "--count", count, "--out", fresh()],
                        lambda: ["generate", output_of("dcgan.generate", run(), flag="--npz"), count,
                                 fresh()], 3)

    def start_up(module: str) -> Row:
        return alone(lambda: [module.replace(".py", ""), "--help"])

    return {
        "Iteration of article, 256, batch 16": gan("article", 256, 16, 1, rounds=5),
        "Iteration of article, 64, batch 16": gan("article", 64, 16, 5),
        "Iteration of article, 128, batch 24 *": gan("article", 128, 24, 1, rounds=7),
        "Iteration of article, 32, batch 100 *": gan("article", 32, 100, 3),
        "Iteration of revised, 256, batch 32 *": gan("revised", 256, 32, 1, rounds=3),
        "Iteration of stable, 64, batch 16": gan("stable", 64, 16, 8, rounds=7),  # one update of the average
        "Iteration of stable, 256, batch 16": gan("stable", 256, 16, 1, rounds=7),
        "Iteration of GP, 64, batch 16": gan("GP", 64, 16, 1),
        "Iteration of GP, 128, batch 6 *": gan("GP", 128, 6, 1, rounds=7),
        "Inception, 24 pictures": inside("inception", 24),
        "LeNet epoch, 600 pictures": epoch("lenet-dropout", 600, rounds=7),
        "LeNet epoch, 600 pictures, batch 7": epoch("lenet-dropout", 600, 7, rounds=7),
        "AlexNet epoch, 76 pictures": epoch("alexnet", 76),
        "SqueezeNet epoch, 76 pictures": epoch("squeezenet", 76),
        "ResNet-50 features and epoch, 32 pictures": epoch("resnet50", 32, rounds=5),
        "`predict`, 1 picture": predict(1, rounds=3),
        "`predict`, 1,000 pictures": predict(1000, rounds=1),
        "`generate`, 64 pictures of 256": generate(256, 64),
        "`generate`, 2,000 pictures of 64": generate(64, 2000),
        "`scraping --photos`, 10 of 12 megapixels": alone(
            lambda: ["scraping", "--photos", photos(), "--out", fresh()]),
        **{f"`{module} --help`": start_up(module) for module in cli.CONSOLE_COMMANDS},
    }


def ratio(ours: Turns, theirs: Turns) -> float:
    """Round by round, since a shared machine's pace drifts."""
    return statistics.median(one.seconds / other.seconds for one, other in zip(ours, theirs))


def line(name: str, sides: List[Turns]) -> str:
    tuned, *others = sides
    seconds = statistics.median(cost.seconds for cost in tuned)
    ratios = padded((f"{ratio(tuned, other):.2f}" for other in others), "", 3)
    memory = " / ".join(f"{max(cost.gigabytes for cost in turns):.2f}" for turns in sides)
    return f"| {name} | {seconds:.3g} | {' | '.join(ratios)} | {memory} |"


@cli.command
def main() -> None:
    flags = cli.Parser("benchmarks.speed", __doc__, "--only article")
    flags.add_argument("--only", nargs="+", default=[""], metavar="WORD", help="rows with one of these")
    wanted = flags.parse_args().only
    downloads.fetch(resnet50.WEIGHTS)
    print("| Work | Tuned, s | Over plain | Over PyTorch | Over compiled | Peak GB, in that order |")
    print("|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as work:
        for name, row in rows(Path(work)).items():
            if any(word in name for word in wanted):
                print(line(name, row()), flush=True)


if __name__ == "__main__":
    main()
