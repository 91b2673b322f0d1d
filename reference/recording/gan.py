"""The fixture of a GAN, in the order in which a port computes it."""
from typing import Any, Dict, List, Sequence

import numpy as np

from cntk_common import layers, learners, models, tuned
from cntk_common.batch_statistics import StatisticsFitter
from cntk_common.engine import C, Function
from dcgan import data, recipes
from dcgan.anchors import Anchors
from dcgan.average import MovingAverage
from dcgan.gan import Gan
from dcgan.recipes import Z_DIM, Settings
from reference import draws
from reference.fixture import Tensors
from reference.recording import graphs
from reference.recording.recording import CLEAR_OF_ZERO, Recording, root_mean_square
from support import randomness
from support.pictures import images
from support.pictures.store import ArrayStore

# docs/porting.md gives the reasons for these.
PICTURE_TOLERANCE, KINKED_TOLERANCE, OPTIMISER_TOLERANCE, ANCHOR_TOLERANCE = 1e-2, 2e-2, 5e-3, 1e-3
STEP_TOLERANCES = {1: 0.01, 3: 0.01}  # by iteration
KINKED_STEP_TOLERANCES, KINKED_CRITIC_STEP_TOLERANCES = {1: 0.05, 3: 0.15}, {1: 0.4, 3: 0.7}
KINKED_CLEAR_OF_ZERO = 0.1
MOST_ACTIVATIONS_KEPT_CLEAR = 500_000
OPTIMISER_STEPS, FAINT_STEPS = (1, 2, 3, 10, 30, 100, 300, 1000, 2000), (1, 10)
AVERAGE_STEPS = (1, 12, 100, 1000, 7000)


def _layer_names(network: Function) -> List[str]:
    return [name.split(".")[0] for name in layers.named_tensors(network) if name.endswith(".weight")]


class GanRecorder:
    def __init__(self, gan: Gan, settings: Settings, recording: Recording) -> None:
        self.gan, self.settings, self.recording = gan, settings, recording
        self._random = randomness.stream(settings.seed, "fixture")
        relus = sum(np.prod(v.shape) for v in graphs.relu_inputs(gan.train_D.stock_loss))
        # With more, some are always within rounding of 0.
        self._is_kinked = relus * settings.batch_size > MOST_ACTIVATIONS_KEPT_CLEAR

    def record(self) -> None:
        self.pipeline()
        self.drawn()
        graphs.start_from_given_weights(self.recording, self.gan.G, self.gan.D)
        self.probe()
        self.inference()
        self.train()
        self.optimise()
        if isinstance(self.settings, recipes.Stable):
            self.average(self.settings.average_half_life)
            if self.settings.anchor_weight:
                self.anchors()

    def pipeline(self) -> None:
        """From files that need nothing, a crop, shrinking and enlarging."""
        size = self.settings.size
        paths = self.recording.pictures((size, size), (size, size + 10), (3 * size, 2 * size),
                                        (size // 2, size // 2))
        squares = np.stack([images.read_square(path, size) for path in paths])
        self.recording.expect("pipeline/x", data.to_network(squares), tolerance=PICTURE_TOLERANCE)
        if self.settings.jitter:
            amounts = self.recording.given("pipeline", lambda: {
                "jitter": self.settings.jitter * self._random.uniform(-1, 1, (4, 3))})["jitter"]
            jittered = np.stack([data.jitter(square, *row) for square, row in zip(squares, amounts)])
            self.recording.expect("pipeline/jittered", data.to_network(jittered),
                                  tolerance=2 * PICTURE_TOLERANCE)

    def drawn(self) -> None:
        self.recording.expect("draws/order", draws.order(self.settings), "order", 0)
        self.recording.expect_drawn("draws/z", draws.noise(self.settings), "noise")

    def _noise(self, *batches: int) -> np.ndarray:
        return self._random.standard_normal((*batches, self.settings.batch_size, Z_DIM)).astype(np.float32)

    def _as_fed(self, inputs: Tensors) -> Tensors:
        return {name: np.float32(value[..., None, None]) if name.endswith("_shifts") else value
                for name, value in inputs.items()}

    def _given_batch(self, prefix: str, *updates: learners.Update) -> Tensors:
        """On which no ReLU is within rounding of 0, if that can be had."""
        count, size = self.settings.batch_size, self.settings.size
        reach = self.settings.reach if isinstance(self.settings, recipes.Stable) else 0
        losses = C.combine([update.stock_loss for update in updates])

        def draw() -> Tensors:
            while True:
                drawn = {"z": self._noise(), "mix": np.float32(self._random.random_sample((count, 1, 1, 1))),
                         "x_real": data.to_network(self._random.randint(256, size=(count, size, size, 3))),
                         "anchored": np.float32(np.arange(count)[:, None] % 2),
                         **{f"{kind}_shifts": self._random.randint(-reach, reach + 1, (count, 2))
                            for kind in ("real", "fake")}}
                drawn = {variable.name: drawn[variable.name] for variable in losses.arguments}
                if self._is_kinked or graphs.is_clear_of_kinks(losses, self._as_fed(drawn)):
                    return drawn
        return self._as_fed(self.recording.given(prefix, draw))

    def _layers(self, part: str, network: Function, x: np.ndarray) -> np.ndarray:
        names = _layer_names(network)
        outputs = tuned.for_training(*map(network.find_by_name, names))
        values = graphs.in_training_mode(C.combine(outputs), {network.arguments[0].name: x})
        for name, value in zip(names, values):
            graphs.expect_statistics(self.recording, f"probe/{part}", name, network)
            self.recording.expect(f"probe/{part}/{name}", value)
        return values[-1]

    def _seen_by_D(self, kind: str, pictures: np.ndarray, probe: Tensors) -> np.ndarray:
        if f"{kind}_shifts" not in probe:
            return pictures
        shifts = probe[f"{kind}_shifts"]
        x, by = C.input_variable(pictures.shape[1:]), C.input_variable(shifts.shape[1:])
        shifted = layers.translated(x, by).eval({x: pictures, by: shifts})
        self.recording.expect(f"probe/D_{kind}/shifted", shifted)
        return shifted

    def probe(self) -> None:
        """Every layer, loss and gradient at the given weights."""
        looser: Dict[str, Any] = {"measure": "rms", "tolerance": KINKED_TOLERANCE} if self._is_kinked else {}
        probe = self._given_batch("probe", self.gan.train_G, self.gan.train_D)
        fake = self._layers("G", self.gan.G, probe["z"])
        logits = self._layers("D_real", self.gan.D, self._seen_by_D("real", probe["x_real"], probe))
        self._layers("D_fake", self.gan.D, self._seen_by_D("fake", fake, probe))
        for role, update in (("D", self.gan.train_D), ("G", self.gan.train_G)):
            outputs = {**update.watched, f"{role}_loss": update.loss}
            for name, value in zip(outputs, graphs.in_training_mode(C.combine([*outputs.values()]), probe)):
                # A difference of two logits is only as exact as they are.
                self.recording.expect(f"probe/{name}", value.ravel(), least_scale=float(np.abs(logits).max()),
                                      **(looser if name == "gradient_norm" else {}))
            for name, value in sorted(graphs.gradients(update, probe).items(), reverse=True):
                self.recording.expect(f"probe/gradient/{name}", value, **looser)

    def inference(self) -> None:
        given = self.recording.given("inference", lambda: {"batches": self._noise(3), "z": self._noise()[:4]})
        StatisticsFitter(self.gan.G).fit(given["batches"])
        for name in _layer_names(self.gan.G):
            graphs.expect_statistics(self.recording, "inference", name, self.gan.G)
        self.recording.expect("inference/G_out", models.evaluator(self.gan.G)(given["z"]))

    def train(self) -> None:
        """The batches of three iterations, and the weights after the first and the last."""
        tolerances, margin = STEP_TOLERANCES, CLEAR_OF_ZERO
        if self._is_kinked:
            tolerances = KINKED_CRITIC_STEP_TOLERANCES if self.gan.is_critic else KINKED_STEP_TOLERANCES
            margin = KINKED_CLEAR_OF_ZERO
        clear: Tensors = {}  # so far, no gradient of this entry was within rounding of zero

        def take_step(update: learners.Update, prefix: str) -> None:
            inputs = self._given_batch(prefix, update)
            for name, gradient in graphs.gradients(update, inputs).items():
                clear[name] = clear.get(name, True) & (np.abs(gradient) > margin * root_mean_square(gradient))
            update(**inputs)

        # Not `gan.iteration`, since a step's inputs can only be chosen after the step before it.
        for iteration in range(1, max(tolerances) + 1):
            for k in range(1, self.settings.D_steps + 1):
                take_step(self.gan.train_D, f"iteration{iteration}/D{k}")
            take_step(self.gan.train_G, f"iteration{iteration}/G")
            if iteration in tolerances:
                for name, value in graphs.parameters(self.gan.G, self.gan.D).items():
                    self.recording.results[f"judged{iteration}/{name}"] = clear[name]
                    self.recording.expect(f"after{iteration}/{name}", value, "step", tolerances[iteration],
                                          start=f"weights/{name}", judged=f"judged{iteration}/{name}")

    def _adam_alone(self, part: str, scales: np.ndarray, checked: Sequence[int]) -> None:
        settings = self.settings
        given = self.recording.given(part, lambda: {
            "weights": np.zeros(32, np.float32),
            "gradients": np.float32(scales * (self._random.standard_normal((max(checked), 32)) + 0.5))})
        weights = layers.parameter(given["weights"], "weights")
        clip = settings.clip if isinstance(settings, recipes.Dcgan) else None
        learner = learners.adam([weights], settings.learning_rate, settings.beta1, settings.beta2, clip)
        for step, gradient in enumerate(given["gradients"], 1):
            learner.update({weights: gradient.copy()}, settings.batch_size)  # it clips in place
            if step in checked:
                self.recording.expect(f"{part}/after{step}", weights.value, "step", OPTIMISER_TOLERANCE,
                                      start=f"{part}/weights")

    def optimise(self) -> None:
        """For long enough that beta2 shows, on gradients that reach the clipping; then on faint ones."""
        steps = np.arange(max(OPTIMISER_STEPS))[:, None]
        self._adam_alone("optimiser", 10 ** (2.5 * np.cos(steps / 150) + 0.5), OPTIMISER_STEPS)
        self._adam_alone("epsilon", np.geomspace(1e-8, 1e-5, 32), FAINT_STEPS)

    def average(self, half_life: int) -> None:
        walk = self.recording.given("average", lambda: {
            "weights": np.float32(self._random.randint(-3, 4, (max(AVERAGE_STEPS) + 1, 4)).cumsum(0))})
        weights = layers.parameter(walk["weights"][0], "walk.weight")
        average = MovingAverage(C.alias(weights), half_life)
        for step, value in enumerate(walk["weights"][1:], 1):
            weights.value = value
            average.update(step)
            if step in AVERAGE_STEPS:
                self.recording.expect(f"average/after{step}", average.network.parameters[0].value)

    def anchors(self) -> None:
        shape = (self.settings.batch_size, self.settings.size, self.settings.size, 3)
        given = self.recording.given("anchors", lambda: {
            "pictures": self._random.randint(256, size=shape, dtype=np.uint8), "noise": self._noise()})
        z = Anchors(ArrayStore(given["pictures"])).near(data.to_network(given["pictures"]), given["noise"])
        self.recording.expect("anchors/z", z, tolerance=ANCHOR_TOLERANCE)
