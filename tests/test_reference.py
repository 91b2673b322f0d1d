"""Fixtures, the comparer and the PyTorch port."""
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import dcgan_training
from cntk_common import learners
from dcgan import data, recipes
from dcgan.generator import Generator
from gradient_penalty import algorithm
from reference import compare, fixture
from support import files, tables
from support.pictures import images
from tests.helpers import PEERS, ROOT, TINY, peer, refused, run


@pytest.fixture(scope="module")
def fixtures(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fixtures")
    for trainer in ("dcgan", "gradient_penalty"):
        run("reference.export", "--trainer", trainer, "--out", folder / trainer)
    peer("tests.peers.wrong_ports", folder / "dcgan", folder / "gradient_penalty", folder / "wrong")
    return folder


@pytest.mark.parametrize("trainer", ["dcgan", "gradient_penalty"])
@pytest.mark.parametrize("plain", [False, True])
def test_the_port_passes_against_tuned_and_plain_cntk(fixtures, trainer, plain):
    expected = Path("plain") if plain else fixtures / trainer
    if plain:
        run("reference.export", "--trainer", trainer, "--plain", "--out", expected)
    peer("reference.pytorch.replay", expected, "--out", "port")
    assert "tensors agree" in peer("reference.compare", expected, "port").out


@pytest.mark.parametrize("trainer", ["dcgan", "gradient_penalty"])
def test_a_large_fixture_passes_the_port_and_still_catches_a_wrong_gradient(trainer):
    run("reference.export", "--trainer", trainer, "--preset", "quick", "--out", "large")
    checks = {check["name"]: check for check in fixture.read_description(Path("large"))["checks"]}
    assert checks["probe/gradient/G1.weight"]["measure"] == "rms"
    peer("reference.pytorch.replay", "large", "--out", "port")
    assert "tensors agree" in run("reference.compare", "large", "port").out
    results = files.read_npz(Path("port", fixture.RESULTS))
    results["probe/gradient/G1.weight"] *= 1.05
    fixture.write(Path("port", fixture.RESULTS), results)
    assert "probe/gradient/G1.weight differs" in run("reference.compare", "large", "port", status=1).out


@pytest.mark.parametrize("build, preset", [(dcgan_training.build, recipes.PRESETS["quick"]),
                                           (algorithm.build, recipes.GRADIENT_PENALTY_PRESETS["quick"])])
def test_an_iteration_takes_its_steps_in_the_order_of_the_fixtures(build, preset, monkeypatch):
    settings, steps = recipes.resolve(preset, {"size": 32}), []
    gan = build(settings)
    monkeypatch.setattr(learners.Update, "__call__", lambda update, **_: steps.append(update) or {"loss": 0})
    gan.iteration(data.Draws(data.load(None, 32), settings, 1))
    assert steps == [gan.train_D] * settings.D_steps + [gan.train_G]


@pytest.mark.parametrize("mistake, trainer, place", [
    ("step", "dcgan", "after1/D0.bias differs by 7 of its step, which is 8 times"),
    ("padding", "dcgan", "probe/D_real/D0 differs"),
    ("one batch", "dcgan", "probe/D_loss differs"),
    ("beta2", "dcgan", "optimiser/after"),
    ("no clipping", "dcgan", "optimiser/after2 "),
    ("detached", "gradient_penalty", "probe/gradient/D_out.weight differs"),
])
def test_a_wrong_port_fails_at_the_right_place(fixtures, mistake, trainer, place):
    said = run("reference.compare", fixtures / trainer, fixtures / "wrong" / mistake, status=1).out
    assert said.startswith(f"First difference: {place}")


@pytest.mark.parametrize("name", ["probe/G/G1", "after3/D1.weight", "after1/D_out.bias"])
@pytest.mark.parametrize("spoil, words", [
    (lambda value: None, "missing"), (lambda value: value * np.nan, "NaN"),
    (lambda value: value[..., None], "shape")])
def test_a_missing_tensor_or_a_nan_never_passes(fixtures, tmp_path, name, spoil, words):
    expected = fixtures / "gradient_penalty"
    results = files.read_npz(expected / fixture.RESULTS)
    results[name] = spoil(results[name])
    fixture.write(tmp_path / fixture.RESULTS, {k: v for k, v in results.items() if v is not None})
    (failed, _, why), = [verdict for verdict in compare.verdicts(expected, tmp_path) if not verdict[1]]
    assert failed == name and words in why


def test_the_comparer_needs_only_numpy_and_the_port_no_cntk():
    code = ("import sys, reference.compare; assert not {'cv2', 'PIL', 'tqdm', 'torch'} & set(sys.modules);"
            "import reference.pytorch.train; assert 'cntk' not in sys.modules")
    subprocess.run([str(PEERS), "-c", code], cwd=str(ROOT), check=True)


def test_folders_that_are_no_fixtures_get_one_line(fixtures):
    assert "description.json" in refused("reference.compare", ".", fixtures / "dcgan")
    assert "results.npz" in refused("reference.compare", fixtures / "dcgan", ".")
    Path("results.npz").write_text("cut off")
    assert "damaged" in refused("reference.compare", fixtures / "dcgan", ".")
    assert "not empty" in refused("reference.export", "--out", fixtures)


def test_weights_survive_the_trip_to_the_port_and_back(gan_run):
    run("dcgan.generate", gan_run, "--npz", "there.npz")
    z = np.random.RandomState(0).randn(5, 100).astype("f")
    np.savez("z.npz", z=z)
    peer("tests.peers.oracles", "round_trip", "there.npz", "back.npz", "z.npz", "out.npz")
    original = Generator(gan_run)
    np.testing.assert_allclose(np.load("out.npz")["pictures"], original.model.eval(z), atol=1e-4)
    np.testing.assert_array_equal(Generator(Path("back.npz")).pictures(z), original.pictures(z))


@pytest.mark.parametrize("flags, stored", [
    (["--preset", "revised"], {"learning_rate": 1e-4, "clip": 32}),
    (["--trainer", "gradient_penalty", "--critic-steps", 2, "--penalty-weight", 0],
     {"critic_steps": 2, "penalty_weight": 0})])
def test_the_port_trains_resumes_exactly_and_feeds_generate(flags, stored):
    peer("reference.pytorch.train", *TINY, *flags, "--iterations", 26, "--checkpoint-every", 23,
         "--out", "whole")
    assert stored.items() <= json.loads(Path("whole/settings.json").read_text())["settings"].items()
    assert Image.open("whole/progress.gif").n_frames == 2 and images.read(Path("whole/losses.png")).std() > 5
    other = "dcgan" if "--trainer" in flags else "gradient_penalty"
    for wrong, words in [(["--trainer", other], "cannot change"), (["--iterations", 2], "has reached")]:
        assert words in refused("reference.pytorch.train", "--resume", "whole", *wrong, python=PEERS)

    shutil.copytree("whole", "resumed")
    Path("resumed/checkpoint/0000000026.zip").write_bytes(b"damaged")
    peer("reference.pytorch.train", "--resume", "resumed")
    whole, resumed = (files.read_npz(Path(name, "dcgan_generator.npz")) for name in ("whole", "resumed"))
    np.testing.assert_equal(whole, resumed)
    table = tables.read_csv(Path("resumed/dcgan.csv"))
    assert list(table)[:3] == ["step", "G_loss", "D_loss"] and len(table["step"]) == 26
    run("dcgan.generate", "resumed", "--count", 2, "--out", "pictures")
    assert len(list(Path("pictures").iterdir())) == 2


@pytest.mark.parametrize("flags, words", [
    (["--critic-steps", 2], "--critic-steps means nothing"),
    (["--trainer", "gradient_penalty", "--preset", "revised"], "no preset")])
def test_the_port_refuses_flags_of_its_other_trainer(flags, words):
    assert words in refused("reference.pytorch.train", *flags, python=PEERS)
