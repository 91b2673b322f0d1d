"""A fixture as it is being computed: what a port is given, what it must reproduce, and how closely."""
import math
from pathlib import Path
from typing import Any, Callable, Dict, List, Optional, Tuple

import numpy as np

from reference import fixture
from reference.fixture import Tensors
from support import randomness
from support.pictures import images

# docs/porting.md gives the reasons for these.
TOLERANCE = 1e-4
KINK_MARGIN = 1e-5  # of a layer's root mean square
CLEAR_OF_ZERO = 1e-3  # of a gradient's root mean square
_BY_CHANCE = 1e-6  # how often rightly drawn numbers may fail a check


def root_mean_square(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(values, dtype=np.float64))))


class Recording:
    """With the `stored` inputs of a fixture it replays that, and otherwise it draws new ones."""

    def __init__(self, folder: Path, stored: Optional[Tensors] = None) -> None:
        self._folder, self._stored = folder, stored
        self.inputs: Tensors = {}
        self.results: Tensors = {}
        self.checks: List[Dict[str, Any]] = []

    def given(self, prefix: str, draw: Callable[[], Tensors]) -> Tensors:
        tensors = draw() if self._stored is None else fixture.under(f"{prefix}/", self._stored)
        self.inputs.update({f"{prefix}/{name}": value for name, value in tensors.items()})
        return tensors

    def pictures(self, *shapes: Tuple[int, int]) -> List[Path]:
        """Colourful ones, of these heights and widths: a grey face would hide a mistake about channels."""
        if self._stored is None:
            (self._folder / fixture.PICTURES).mkdir()
            for number, (height, width) in enumerate(shapes):
                coarse = randomness.stream(number, "fixture").randint(256, size=(7, 7, 3), dtype=np.uint8)
                images.write(self._folder / fixture.PICTURES / f"{number}.png",
                             images.resize(coarse, width, height))
        return fixture.picture_files(self._folder)

    def expect(self, name: str, value: Any, measure: str = "largest", tolerance: float = TOLERANCE,
               least_scale: float = 0, **more: Any) -> None:
        value = self.results[name] = np.asarray(value)
        if measure in ("largest", "rms"):
            scale = np.abs(value).max() if measure == "largest" else root_mean_square(value)
            more["scale"] = max(float(scale), least_scale) or 1.0
        self.checks.append({"name": name, "shape": value.shape, "measure": measure, "tolerance": tolerance,
                            **more})

    def expect_drawn(self, name: str, value: np.ndarray, measure: str = "distribution") -> None:
        """The port draws its own numbers. The bound is that of Kolmogorov and Smirnov's test."""
        if value.size > 1 and value.min() == value.max() or not value.any():
            self.expect(name, value)
        else:
            self.expect(name, value, measure, round(math.sqrt(math.log(2 / _BY_CHANCE) / value.size), 4))
