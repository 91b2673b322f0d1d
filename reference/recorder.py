"""Runs a real trainer's graphs, and keeps what a port must reproduce and how closely."""
import itertools
from dataclasses import asdict
from typing import Any, Dict, List

import numpy as np

from cntk_common import layers, learners, tuned
from cntk_common.engine import C, Function, Variable
from dcgan import recipes
from dcgan.data import Draws
from dcgan.gan import Gan
from dcgan.recipes import Settings
from reference.fixture import Tensors
from support import randomness
from support.pictures.store import ArrayStore

# docs/porting.md gives the reasons for these.
TOLERANCE, KINKED_TOLERANCE = 1e-4, 2e-2
STEP_TOLERANCES = {1: 0.01, 3: 0.01}  # by iteration
KINKED_STEP_TOLERANCES, KINKED_CRITIC_STEP_TOLERANCES = {1: 0.05, 3: 0.15}, {1: 0.4, 3: 0.7}
OPTIMISER_TOLERANCE = 5e-3
KINK_MARGIN = 1e-5  # of a layer's root mean square
CLEAR_OF_ZERO, KINKED_CLEAR_OF_ZERO = 1e-3, 0.1  # of a gradient's root mean square
MOST_ACTIVATIONS_KEPT_CLEAR = 500_000
OPTIMISER_STEPS = (1, 2, 3, 10, 30, 100, 300, 1000, 2000)


def _root_mean_square(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(values, dtype=np.float64))))


def _in_training_mode(graph: Function, inputs: Tensors) -> List[np.ndarray]:
    feed = {variable: inputs[variable.name] for variable in graph.arguments}
    _, values = graph.forward(feed, graph.outputs, keep_for_backward={graph.outputs[-1]})
    return [values[output] for output in graph.outputs]


def _relu_inputs(graph: Function) -> List[Variable]:
    relus = C.logging.graph.depth_first_search(
        graph, lambda node: getattr(node, "op_name", "") in ("ReLU", "LeakyReLU"))
    return [relu.inputs[-1] for relu in relus]


def _layer_names(network: Function) -> List[str]:
    return [name.split(".")[0] for name in layers.named_tensors(network) if name.endswith(".weight")]


class Recorder:
    def __init__(self, gan: Gan, settings: Settings) -> None:
        self.gan, self.settings = gan, settings
        self.inputs: Tensors = {f"weights/{name}": value for name, value in self._weights().items()}
        self.results: Tensors = {}
        self.checks: List[Dict[str, Any]] = []
        relus = sum(np.prod(v.shape) for v in _relu_inputs(gan.train_D.stock_loss)) * settings.batch_size
        self.kinked = relus > MOST_ACTIVATIONS_KEPT_CLEAR  # some are then always within rounding of 0
        self._draw_numbers = itertools.count(1)
        # Noise rather than faces: a grey face would hide a port's mistake about channels.
        pictures = randomness.stream(settings.seed, "fixture").randint(
            256, size=(64, settings.size, settings.size, 3), dtype=np.uint8)
        self.store = ArrayStore(pictures)

    def _weights(self) -> Tensors:
        return {p.name: p.value.reshape(p.shape if len(p.shape) == 4 else -1)
                for network in (self.gan.G, self.gan.D) for p in network.parameters}

    def _expect(self, name: str, value: np.ndarray, measure: str = "largest",
                tolerance: float = TOLERANCE, least_scale: float = 0, **more: Any) -> None:
        self.results[name] = value
        if measure != "step":
            scale = np.abs(value).max() if measure == "largest" else _root_mean_square(value)
            more["scale"] = max(float(scale), least_scale) or 1.0
        self.checks.append({"name": name, "shape": value.shape, "measure": measure,
                            "tolerance": tolerance, **more})

    def _draw_clear_of_kinks(self, update: learners.Update) -> Tensors:
        """Inputs on which no ReLU is within rounding of 0, where its slope jumps, if that can be had."""
        graph = None if self.kinked else C.combine(_relu_inputs(update.stock_loss))
        names = {variable.name for variable in update.stock_loss.arguments}
        one_batch = recipes.from_values(recipes.Dcgan.recipe, asdict(self.settings))  # for each draw
        while True:
            draw = Draws(self.store, one_batch, next(self._draw_numbers))
            drawn = {"z": draw.noise(), "x_real": draw.real(), "mix": draw.uniform(1, 1, 1)}
            values = _in_training_mode(graph, drawn) if graph else []
            if all(np.abs(v).min() > KINK_MARGIN * _root_mean_square(v) for v in values):
                return {name: value for name, value in drawn.items() if name in names}

    def _layers(self, part: str, network: Function, x: np.ndarray) -> np.ndarray:
        names = _layer_names(network)
        outputs = tuned.for_training(*map(network.find_by_name, names))
        values = _in_training_mode(C.combine(outputs), {network.arguments[0].name: x})
        statistics = layers.get_weights(network)
        for name, value in zip(names, values):
            if f"{name}.mean" in statistics:
                deviation = float(np.sqrt(statistics[f"{name}.variance"].max()))
                self._expect(f"probe/{part}/{name}.mean", statistics[f"{name}.mean"], least_scale=deviation)
                self._expect(f"probe/{part}/{name}.variance", statistics[f"{name}.variance"])
            self._expect(f"probe/{part}/{name}", value)
        return values[-1]

    @staticmethod
    def _gradients(update: learners.Update, inputs: Tensors) -> Tensors:
        parameters = update.learner.parameters
        found = update.loss.grad(update.feed(inputs), parameters)
        return {p.name: found[p].reshape(p.shape if len(p.shape) == 4 else -1) for p in parameters}

    def probe(self) -> None:
        """Every layer, loss and gradient at the initial weights."""
        looser: Dict[str, Any] = {"measure": "rms", "tolerance": KINKED_TOLERANCE} if self.kinked else {}
        probe = self._draw_clear_of_kinks(self.gan.train_D)
        self.inputs.update({f"probe/{name}": value for name, value in probe.items()})
        fake = self._layers("G", self.gan.G, probe["z"])
        self._layers("D_real", self.gan.D, probe["x_real"])
        self._layers("D_fake", self.gan.D, fake)
        for role, update in (("D", self.gan.train_D), ("G", self.gan.train_G)):
            outputs = {**update.watched, f"{role}_loss": update.loss}
            for name, value in zip(outputs, _in_training_mode(C.combine([*outputs.values()]), probe)):
                self._expect(f"probe/{name}", value.ravel(), **(looser if name == "gradient_norm" else {}))
            for name, value in sorted(self._gradients(update, probe).items(), reverse=True):
                self._expect(f"probe/gradient/{name}", value, **looser)

    def train(self) -> None:
        """The batches of three iterations, and the weights after the first and the last."""
        tolerances, margin = STEP_TOLERANCES, CLEAR_OF_ZERO
        if self.kinked:
            tolerances = KINKED_CRITIC_STEP_TOLERANCES if self.gan.is_critic else KINKED_STEP_TOLERANCES
            margin = KINKED_CLEAR_OF_ZERO
        clear: Tensors = {}  # so far, no gradient of this entry was within rounding of zero

        def take_step(update: learners.Update, prefix: str) -> None:
            inputs = self._draw_clear_of_kinks(update)
            self.inputs.update({f"{prefix}/{name}": value for name, value in inputs.items()})
            for name, gradient in self._gradients(update, inputs).items():
                is_clear = np.abs(gradient) > margin * _root_mean_square(gradient)
                clear[name] = clear.get(name, True) & is_clear
            update(**inputs)

        # Not `gan.iteration`, since a step's inputs can only be chosen after the step before it.
        for iteration in range(1, max(STEP_TOLERANCES) + 1):
            for k in range(1, self.settings.D_steps + 1):
                take_step(self.gan.train_D, f"iteration{iteration}/D{k}")
            take_step(self.gan.train_G, f"iteration{iteration}/G")
            if iteration in STEP_TOLERANCES:
                for name, value in sorted(self._weights().items()):
                    self.results[f"judged{iteration}/{name}"] = clear[name]
                    self._expect(f"after{iteration}/{name}", value, "step", tolerances[iteration],
                                 start=f"weights/{name}", judged=f"judged{iteration}/{name}")

    def optimise(self) -> None:
        """Adam alone, for long enough that beta2 shows, on gradients that reach the clipping."""
        settings, steps = self.settings, np.arange(max(OPTIMISER_STEPS))
        scales = 10 ** (2.5 * np.cos(steps / 150) + 0.5)
        noise = randomness.stream(settings.seed, "optimiser").standard_normal((len(steps), 32))
        gradients = (scales[:, None] * (noise + 0.5)).astype(np.float32)
        self.inputs.update({"optimiser/weights": np.zeros(32, np.float32), "optimiser/gradients": gradients})
        weights = layers.parameter(self.inputs["optimiser/weights"], "weights")
        clip = settings.clip if isinstance(settings, recipes.Dcgan) else None
        learner = learners.adam([weights], settings.learning_rate, settings.beta1, settings.beta2, clip)
        for step, gradient in enumerate(gradients, 1):
            learner.update({weights: gradient.copy()}, settings.batch_size)  # it clips in place
            if step in OPTIMISER_STEPS:
                self._expect(f"optimiser/after{step}", weights.value, "step", OPTIMISER_TOLERANCE,
                             start="optimiser/weights")
