"""The fixture of the scorer: pictures to features, and features to each figure."""
import numpy as np

from inception_score import metrics
from inception_score.features import Inception, prepare, split
from inception_score.scoring import NEIGHBOURS
from inception_score.weights import WEIGHTS
from reference.recording.recording import Recording
from support import randomness
from support.pictures import images

SPLITS, STRIDE = 4, 7  # of the resized pictures, every seventh row and column is kept
SETTINGS = {"weights": f"timm/{WEIGHTS.name}", "weights_sha256": WEIGHTS.sha256,
            "splits": SPLITS, "neighbours": NEIGHBOURS, "stride": STRIDE}


def record(recording: Recording, seed: int) -> None:
    prepared = np.stack([prepare(images.read(path)) for path in recording.pictures((32, 32), (330, 700))])
    recording.expect("pipeline/x", prepared[..., ::STRIDE, ::STRIDE])
    found = split(Inception(None, batch_size=2).run(prepared, len(prepared), "scoring"))
    recording.expect("network/features", found.features)
    recording.expect("network/logits", found.logits)

    random = randomness.stream(seed, "fixture")
    given = recording.given("metrics", lambda: {
        "logits": 2 * random.standard_normal((200, 10)), "real": random.standard_normal((150, 12)),
        "fake": random.standard_normal((200, 12)) * np.linspace(0.4, 1.6, 12) + 0.3})
    fake, real = given["fake"], given["real"]
    mean, deviation = metrics.inception_score(given["logits"], SPLITS)
    for name, value in {"inception_score": mean, "inception_score_std": deviation,
                        "fid": metrics.frechet_distance(fake, real),
                        "kid": metrics.kernel_distance(fake, real),
                        "precision": metrics.coverage(fake, real, NEIGHBOURS),
                        "recall": metrics.coverage(real, fake, NEIGHBOURS)}.items():
        recording.expect(f"metrics/{name}", value)
