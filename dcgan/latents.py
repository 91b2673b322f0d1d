"""Choosing the generator's input: by seeds, and along a path between those."""
import argparse
import re
from typing import Iterator, List, Sequence

import numpy as np

from support import cli, randomness

MOST_PICTURES = 10 ** 6


def from_seed(seed: int, shape: Sequence[int]) -> Iterator[np.ndarray]:
    """Without end. A seed's own picture comes from the first."""
    random = randomness.stream(seed, "generate")
    while True:
        yield random.standard_normal(shape)


def seed_list(text: str) -> List[int]:
    """For a flag: "3,7,20-22" gives [3, 7, 20, 21, 22]."""
    seeds: List[int] = []
    for part in re.split(r"\s*,\s*|(?<=\d)\s+(?=\d)", text.strip(", ")):
        ends = re.fullmatch(r"(\d+)(?:\s*-\s*(\d+))?", part)
        if not ends:
            raise argparse.ArgumentTypeError(f"expected seeds such as 3,7,20-25, not {text!r}")
        first, last = cli.seed(ends[1]), cli.seed(ends[2] or ends[1])
        if len(seeds) + abs(last - first) >= MOST_PICTURES:
            raise argparse.ArgumentTypeError(f"expected at most {MOST_PICTURES:,} seeds")
        seeds += range(first, last + 1) if first <= last else range(first, last - 1, -1)
    return seeds


def between(start: np.ndarray, end: np.ndarray, share: float) -> np.ndarray:
    """On the great circle. A straight line passes through short vectors, which give washed-out pictures."""
    cosine = np.vdot(start, end) / np.linalg.norm(start) / np.linalg.norm(end)
    half_turns = np.arccos(np.clip(cosine, -1, 1)) / np.pi

    def weight(part: float) -> float:
        """sin(part * angle) / sin(angle), in a form that holds at an angle of 0."""
        return part * np.sinc(part * half_turns) / np.sinc(half_turns)

    return weight(1 - share) * start + weight(share) * end


def loop(waypoints: Sequence[np.ndarray], steps: int) -> Iterator[np.ndarray]:
    """Through each in turn, and back to the first."""
    for start, end in zip(waypoints, [*waypoints[1:], waypoints[0]]):
        for step in range(steps):
            yield between(start, end, step / steps)
