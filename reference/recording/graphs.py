"""Reading values out of a trainer's real graphs."""
from typing import List

import numpy as np

from cntk_common import layers, learners
from cntk_common.engine import C, Function, Variable
from reference.fixture import Tensors
from reference.recording.recording import KINK_MARGIN, Recording, root_mean_square
from support import randomness


def flat(variable: Variable, value: np.ndarray) -> np.ndarray:
    """A convolution's bias has one axis in a fixture, and three in CNTK."""
    return value.ravel() if variable.name.endswith(".bias") else value


def parameters(*networks: Function) -> Tensors:
    found = {p.name: flat(p, p.value) for network in networks for p in network.parameters}
    return dict(sorted(found.items()))


def start_from_given_weights(recording: Recording, *networks: Function) -> None:
    """Those that start at 0 or 1 are moved, or a port could mix them up unseen."""
    initial, random = parameters(*networks), randomness.stream(0, "fixture weights")
    for name, value in initial.items():
        recording.expect_drawn(f"initial/{name}", value)
    given = recording.given("weights", lambda: {
        name: np.float32(value + random.normal(0, 0.05, value.shape)) if value.ndim == 1 else value
        for name, value in initial.items()})
    for network in networks:
        layers.set_weights(network, {**layers.get_weights(network), **given})


def in_training_mode(graph: Function, inputs: Tensors) -> List[np.ndarray]:
    feed = {variable: inputs[variable.name] for variable in graph.arguments}
    _, values = graph.forward(feed, graph.outputs, keep_for_backward={graph.outputs[-1]})
    return [values[output] for output in graph.outputs]


def nodes(graph: Function, *kinds: str) -> List[Function]:
    return C.logging.graph.depth_first_search(graph, lambda node: getattr(node, "op_name", "") in kinds)


def relu_inputs(graph: Function) -> List[Variable]:
    return [relu.inputs[-1] for relu in nodes(graph, "ReLU", "LeakyReLU")]


def is_clear_of_kinks(graph: Function, inputs: Tensors) -> bool:
    """Whether no ReLU is within rounding of 0, where its slope jumps."""
    values = in_training_mode(C.combine(relu_inputs(graph)), inputs)
    return all(np.abs(value).min() > KINK_MARGIN * root_mean_square(value) for value in values)


def gradients(update: learners.Update, inputs: Tensors) -> Tensors:
    found = update.loss.grad(update.feed(inputs), update.learner.parameters)
    return {p.name: flat(p, found[p]) for p in update.learner.parameters}


def expect_statistics(recording: Recording, prefix: str, layer: str, network: Function) -> None:
    statistics = layers.get_weights(network)
    if f"{layer}.mean" in statistics:
        variance = statistics[f"{layer}.variance"]
        recording.expect(f"{prefix}/{layer}.mean", statistics[f"{layer}.mean"],
                         least_scale=float(np.sqrt(variance.max())))
        recording.expect(f"{prefix}/{layer}.variance", variance)
