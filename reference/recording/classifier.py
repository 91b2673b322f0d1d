"""The fixture of the classifier's LeNet, with the article's preprocessing."""
import numpy as np

from classify.networks.lenet import lenet
from classify.networks.untrained import UntrainedLayers
from classify.preprocessing import Preprocessing, flipped
from classify.settings import BETA2, PRESETS
from cntk_common import learners, models, tuned
from cntk_common.batch_statistics import StatisticsFitter
from cntk_common.engine import C, Function
from reference.fixture import Tensors
from reference.recording import graphs
from reference.recording.recording import CLEAR_OF_ZERO, KINK_MARGIN, Recording, root_mean_square
from support import randomness

PRESET, BATCH_SIZE = PRESETS["lenet-augmented"], 2
SETTINGS = {"preset": PRESET.preset, "batch_size": BATCH_SIZE, "learning_rate": PRESET.learning_rate,
            "beta1": PRESET.momentum, "beta2": BETA2}
LEVEL = 7e-3  # a little over one level of 255, as a share of a normalised picture's scale
CONVOLUTIONS = ("conv1", "conv2", "conv3")


def _pipeline(recording: Recording) -> None:
    """From a picture that is cropped, and one that is padded."""
    article = Preprocessing(resize=None)
    crops = [article.cropped(article.decode(path)) for path in recording.pictures((240, 301), (180, 230))]
    recording.expect("pipeline/x", article.normalised(crops), tolerance=LEVEL)
    given = recording.given("pipeline", lambda: {"flips": np.array([[True, False], [False, True]]),
                                                 "brightness": np.array([[1.1, 1.08], [0.9, 1.05]])})
    turned = [flipped(crop, *flips) for crop, flips in zip(crops, given["flips"])]
    recording.expect("pipeline/augmented", article.normalised(turned, given["brightness"]),
                     tolerance=3 * LEVEL)


def _has_clear_winners(network: Function, inputs: Tensors) -> bool:
    """Whether rounding can neither change the winner of a pooling window nor put it on ReLU's other side."""
    before_relu = [pooling.inputs[0].owner.inputs[0] for pooling in graphs.nodes(network, "Pooling")]
    for h in graphs.in_training_mode(C.combine(before_relu), inputs):
        even = h.shape[-1] // 2 * 2
        corners = [h[..., row:even:2, column:even:2] for row in (0, 1) for column in (0, 1)]
        *_, second, best = np.sort(corners, axis=0)
        if min(np.abs(best).min(), (best - second)[best > 0].min()) < KINK_MARGIN * root_mean_square(h):
            return False
    return True


def record(recording: Recording, seed: int) -> None:
    _pipeline(recording)
    x, truth = C.input_variable((3, 224, 224), name="x"), C.input_variable(2, name="truth")
    network = lenet(x, 2, 0.0, UntrainedLayers(randomness.stream(seed, "weights")))
    graphs.start_from_given_weights(recording, network)
    learner = learners.adam(network.parameters, PRESET.learning_rate, PRESET.momentum, BETA2)
    update = learners.Update(C.cross_entropy_with_softmax(network, truth), learner)
    random = randomness.stream(seed, "fixture")

    def draw() -> Tensors:
        while True:
            noise = random.randint(256, size=(BATCH_SIZE, *x.shape), dtype=np.uint8)
            drawn = {"x": Preprocessing(resize=None).normalised(noise), "truth": np.eye(2, dtype=np.float32)}
            if _has_clear_winners(network, drawn):
                return drawn

    probe = recording.given("probe", draw)
    pooled = sorted(graphs.nodes(network, "Pooling"), key=lambda pooling: pooling.output.shape[0])
    outputs = tuned.for_training(*map(C.as_composite, pooled), network, update.stock_loss)
    values = graphs.in_training_mode(C.combine(outputs), probe)
    for name, value in zip((*CONVOLUTIONS, "logits", "loss"), values):
        graphs.expect_statistics(recording, "probe", name, network)
        recording.expect(f"probe/{name}", value.ravel() if name == "loss" else value)

    # Batch norm takes away a bias before it, whose gradient is therefore nothing but rounding.
    gradients = {name: value for name, value in graphs.gradients(update, probe).items()
                 if name not in (f"{layer}.bias" for layer in CONVOLUTIONS)}
    for name in sorted(gradients, reverse=True):
        recording.expect(f"probe/gradient/{name}", gradients[name])

    StatisticsFitter(network).fit([probe["x"]])
    recording.expect("inference/logits", models.evaluator(network)(probe["x"][:1]))

    update(**probe)
    for name, value in graphs.parameters(network).items():
        if name in gradients:
            least = CLEAR_OF_ZERO * root_mean_square(gradients[name])
            recording.results[f"judged1/{name}"] = np.abs(gradients[name]) > least
            recording.expect(f"after1/{name}", value, "step", 0.01, start=f"weights/{name}",
                             judged=f"judged1/{name}")
