"""A trained generator, from a run or a bare model, as a source of pictures."""
import itertools
from pathlib import Path
from typing import Iterable, Iterator

import numpy as np
from more_itertools import chunked, take

from cntk_common import layers, models
from cntk_common.engine import C, Function
from dcgan import latents, weights_file
from dcgan.data import to_pictures
from dcgan.gan import GENERATOR_FILE
from dcgan.networks import generator
from dcgan.recipes import Z_DIM
from support import kinds
from support.errors import UserError


def _from_weights(path: Path) -> Function:
    weights = weights_file.read(path)
    z = C.input_variable(Z_DIM, name="z")
    model = generator(z, weights_file.widths(weights), np.random.RandomState(0))
    for name, tensor in layers.named_tensors(model).items():
        shape = tensor.shape if len(tensor.shape) == 4 else tensor.shape[:1]
        if name not in weights or weights[name].shape != shape:
            raise UserError(f"{path} lacks {name} of shape {shape}; see docs/porting.md")
    layers.set_weights(model, weights)
    return model


def _load(source: Path) -> Function:
    if source.is_dir():
        # In a CNTK run, an .npz is somebody's export, and may be older than the model.
        is_ports = kinds.trainer_of(source) == "pytorch" or not (source / GENERATOR_FILE).exists()
        if is_ports and (source / weights_file.NAME).exists():
            source = source / weights_file.NAME
    if weights_file.holds_generator(source):
        return _from_weights(source)
    model, description = models.load(source, GENERATOR_FILE)
    if description.get("kind", "generator") != "generator":
        raise UserError(f"{source} is a {description['kind']}, not a generator; "
                        f"give a GAN's {GENERATOR_FILE}")
    return model


class Generator:
    """Takes any CNTK model from one vector to a square BGR picture in [-1, 1], as the article's is."""

    BATCH_SIZE = 16
    CANDIDATES = 128  # for the typical picture

    def __init__(self, source: Path) -> None:
        self.model = _load(source)
        inputs = [variable.shape for variable in self.model.arguments]
        outputs = [variable.shape for variable in self.model.outputs]
        takes_vector = len(inputs) == 1 and 0 < max(inputs[0], default=0) == np.prod(inputs[0])
        if not (takes_vector and outputs == [(3, *outputs[0][-1:] * 2)]):
            raise UserError(f"{source} is not a generator: it maps {inputs} to {outputs}, not noise "
                            f"to a picture; give a run's {GENERATOR_FILE}")
        self.z_shape, self.size = inputs[0], outputs[0][-1]
        self._evaluate = models.evaluator(self.model, self.BATCH_SIZE)

    def pictures(self, z: np.ndarray) -> np.ndarray:
        return to_pictures(self._evaluate(z).reshape(-1, 3, self.size, self.size))

    def stream(self, vectors: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        for batch in chunked(vectors, self.BATCH_SIZE):
            yield from self.pictures(np.stack(batch))

    def sample(self, count: int, seed: int) -> Iterator[np.ndarray]:
        """A larger `count` begins with the same pictures."""
        return self.stream(itertools.islice(latents.from_seed(seed, self.z_shape), count))

    def typical_z(self) -> np.ndarray:
        """Of seed 0's first vectors, the one whose picture is nearest to the mean of their pictures."""
        vectors = take(self.CANDIDATES, latents.from_seed(0, self.z_shape))
        pictures = np.stack(list(self.stream(vectors)))
        mean = pictures.mean(axis=0)
        return vectors[np.argmin([np.linalg.norm(picture - mean) for picture in pictures])]
