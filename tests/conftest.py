import cntk_common.preflight  # noqa: F401

import os

import hypothesis
import pytest

from classify.networks import resnet50
from inception_score.weights import WEIGHTS
from support import downloads
from tests.helpers import TINY, animals, run

os.environ.setdefault("OMP_NUM_THREADS", "1")  # two tests run at a time
hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30,
                                     database=None, suppress_health_check=hypothesis.HealthCheck.all())
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def weights(tmp_path_factory):
    """The pinned weights as files; downloaded into the user's cache on the first run."""
    folder, paths = tmp_path_factory.mktemp("weights"), {}
    for name, source in {"inception": WEIGHTS, "resnet50": resnet50.WEIGHTS}.items():
        paths[name] = folder / name
        paths[name].write_bytes(downloads.fetch(source))
    return paths


@pytest.fixture(autouse=True)
def own_folder_and_cache(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))


@pytest.fixture(scope="session")
def gan_run(tmp_path_factory):
    """Sixty iterations that were never interrupted."""
    folder = tmp_path_factory.mktemp("gan") / "run"
    run("dcgan_training.py", *TINY, "--iterations", 60, "--checkpoint-every", 40, "--out", folder)
    return folder


@pytest.fixture(scope="session")
def pets(tmp_path_factory):
    return animals(tmp_path_factory.mktemp("pets"), each=14)


@pytest.fixture(scope="session")
def lenet_flags(pets):
    return ["--data", pets, "--preset", "lenet-dropout", "--batch-size", 5, "--learning-rate", 0.003]


@pytest.fixture(scope="session")
def lenet_run(tmp_path_factory, lenet_flags):
    folder = tmp_path_factory.mktemp("lenet") / "run"
    run("classify.train", *lenet_flags, "--epochs", 8, "--checkpoint-every", 23, "--out", folder)
    return folder
