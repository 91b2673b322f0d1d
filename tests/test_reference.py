"""The fixtures and the comparer."""
import os
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

import dcgan_training
from cntk_common import learners
from dcgan import data, recipes
from gradient_penalty import algorithm
from inception_score.weights import WEIGHTS
from reference import bands, compare, export, fixture
from reference.recording import training
from support import files
from tests.helpers import ROOT, contents, peer, refused, run

FIXTURES = ROOT / "reference/fixtures"
OF_TENSORS = ["dcgan", "gradient_penalty", "stable", "lenet", "scorer"]


@pytest.fixture
def cached_inception(weights):
    (files.cache_folder("weights") / f"{WEIGHTS.name}-{WEIGHTS.sha256[:12]}").symlink_to(weights["inception"])


def compared(name, results, status=0):
    return run("reference.compare", FIXTURES / name, results, status=status).out


def test_the_fixtures_are_small_and_none_goes_untested():
    assert sum(map(len, contents(FIXTURES).values())) < 15e6
    assert set(os.listdir(FIXTURES)) == {*OF_TENSORS, "training"}


@pytest.mark.parametrize("name", OF_TENSORS)
def test_cntk_tuned_and_plain_and_the_port_all_compute_the_shipped_fixture(name, cached_inception):
    run("reference.export", "--replay", FIXTURES / name, "--out", "tuned")
    run("reference.export", "--replay", FIXTURES / name, "--plain", "--out", "plain")
    peer("reference.pytorch.replay", FIXTURES / name, "--out", "port")
    for results in ("tuned", "plain", "port/results.npz"):
        assert "tensors agree" in compared(name, results)
    described = fixture.read_description(FIXTURES / name)["settings"]
    assert described == export.described_settings(name, "small", 0)  # so no preset has changed since


@pytest.mark.parametrize("name", ["stable", "lenet"])
def test_a_fresh_fixture_has_the_shipped_ones_checks_and_passes_the_port(name):
    run("reference.export", "--trainer", name, "--seed", 1, "--out", "fresh")
    fresh, shipped = ([check["name"] for check in fixture.read_description(folder)["checks"]]
                      for folder in (Path("fresh"), FIXTURES / name))
    assert fresh == shipped
    peer("reference.pytorch.replay", "fresh", "--out", "port")
    assert "tensors agree" in run("reference.compare", "fresh", "port").out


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


WRONG_PORTS = {
    "default weights": ("initial/D0.weight", "initial weights are your framework's defaults"),
    "unit range": ("pipeline/x", "pictures are in [0, 1]"), "rgb": ("pipeline/x", "colours are swapped"),
    "same noise": ("draws/z", "not drawn afresh"), "no shuffling": ("draws/order", "not shuffled"),
    "step": ("after1/D0.bias", "8 times ours"), "beta2": ("optimiser/after", "beta2"),
    "no clipping": ("optimiser/after2 ", "clipping"), "epsilon": ("epsilon/after1 ", "after the bias"),
    "padding": ("probe/D_real/D0 ", "shifted by one pixel"),
    "shifted": ("probe/G/G1", "shifted by one pixel"),
    "transposed kernel": ("probe/D_real/D0 ", "rows and columns are transposed"),
    "swapped colours": ("probe/D_real/D0 ", "colours are swapped"),
    "flipped kernel": ("probe/G/G1", "kernel is flipped"), "one batch": ("probe/D_loss", "together"),
    "mean": ("probe/gradient/D_out.weight", "1/16 of ours: a mean, where we sum?"),
    "update_bn": ("inference/G0.variance", "not pooled"),
    "detached": ("probe/gradient/D_out.weight", "has no gradient"), "sign": ("probe/G_loss", "sign"),
}


def test_each_wrong_port_fails_at_the_right_place_for_the_right_reason():
    peer("tests.peers.wrong_ports", FIXTURES, "wrong")
    assert set(os.listdir("wrong")) == set(WRONG_PORTS)
    for mistake, (place, cause) in WRONG_PORTS.items():
        name = "gradient_penalty" if mistake in ("detached", "sign") else "dcgan"
        first, likely = compared(name, Path("wrong", mistake), status=1).splitlines()
        assert first.startswith(f"First difference: {place}") and cause in likely, (mistake, first, likely)


@pytest.mark.parametrize("name, spoil, words", [
    *((name, spoil, words) for name in ("probe/G/G1", "after3/D1.weight", "after1/D_out.bias", "draws/order")
      for spoil, words in [(lambda value: None, "missing"), (lambda value: value * np.nan, "NaN"),
                           (lambda value: value[..., None], "shape")]),
    ("probe/G/G1", lambda value: value.transpose(0, 2, 3, 1), "in the order (0, 2, 3, 1)"),
    ("inference/G_out", lambda value: np.roll(value, 1, 3), "shifted by one pixel"),
    ("probe/gradient/G1.weight", lambda value: value[..., ::-1, ::-1], "kernel is flipped"),
    ("draws/z", lambda value: np.random.RandomState(0).uniform(-1, 1, value.shape), "standard normal"),
    ("initial/G1.weight", lambda value: value * 0.02 ** -0.5, "deviation 0.14"),
    ("draws/order", lambda value: value[[0, 0]], "the same in two epochs")])
def test_one_spoiled_tensor_never_passes_and_is_explained(capsys, name, spoil, words):
    results = files.read_npz(FIXTURES / "gradient_penalty" / fixture.RESULTS)
    results[name] = spoil(results[name])
    np.savez("spoiled.npz", **{key: value for key, value in results.items() if value is not None})
    comparison = compare.Comparison(FIXTURES / "gradient_penalty", Path("spoiled.npz"))
    assert [verdict.name for verdict in comparison.verdicts() if not verdict.passes] == [name]
    assert not comparison.report(every_tensor=False) and words in capsys.readouterr().out


def test_cntk_and_the_port_train_within_the_bands(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # as the bands were made, and as two tests run at a time
    shipped = fixture.read_description(FIXTURES / "training")
    assert shipped["settings"] == asdict(recipes.resolve(recipes.PRESETS["quick"], training.CHANGES))
    for name, band in training.bands_of(list(shipped["runs"].values())).items():
        assert band == pytest.approx(shipped["bands"][name], rel=1e-3)
    faces = files.read_npz(FIXTURES / "training" / bands.FACES)["faces"]
    # Another CPU rounds otherwise and so takes another course: a right run may miss one band, by chance.
    assert len(bands.outside(training.trained(0, faces), shipped["bands"])) <= 1
    peer("reference.pytorch.replay", FIXTURES / "training", "--out", "port")
    found = bands.figures(bands.read_losses(Path("port/dcgan.csv")),
                          bands.read_samples(Path("port/samples.npy"), 32), faces)
    assert len(bands.outside(found, shipped["bands"])) <= 1


def test_a_wrong_training_leaves_the_bands_with_a_hint():
    causes = {"default weights": "initial weights", "unit range": "[0, 1]", "same noise": "drawn afresh"}
    peer("tests.peers.wrong_ports", FIXTURES, "wrong", *causes)
    for mistake, cause in causes.items():
        said = compared("training", Path("wrong", mistake), status=1)
        assert "first leaves the band at" in said and cause in said, said


def test_bands_hold_as_many_new_runs_as_they_promise():
    random = np.random.RandomState(0)

    def runs(count):
        return [dict(enumerate(row)) for row in np.exp(random.normal(size=(count, 20)))]

    alarms = [bool(bands.outside(new, found)) for found in (training.bands_of(runs(16)) for _ in range(300))
              for new in runs(30)]
    assert 0.5 < np.mean(alarms) / training.FALSE_ALARMS < 1.6


def test_the_comparer_needs_only_numpy():
    Path("bare.py").write_text(
        "import runpy, sys\n"
        "absent = 'cv2 PIL tqdm torch scipy pandas filelock more_itertools'.split()\n"
        "sys.modules.update(dict.fromkeys(absent))\n"
        "runpy.run_module('reference.compare', run_name='__main__')")
    for name in OF_TENSORS:
        assert "tensors agree" in peer("bare", FIXTURES / name, FIXTURES / name).out
    Path("losses.csv").write_text("step,G_loss,D_loss\n" + "".join(f"{n},1,1\n" for n in range(600)))
    np.savez("grey.npz", images=np.full((256, 32, 32, 3), 128, np.uint8))
    assert "OUT  contrast" in peer("bare", FIXTURES / "training", "losses.csv", "grey.npz", status=1).out


def test_mistakes_get_one_line():
    assert "description.json" in refused("reference.compare", ".", FIXTURES / "dcgan")
    assert "results.npz" in refused("reference.compare", FIXTURES / "dcgan", ".")
    Path("results.npz").write_text("cut off")
    assert "damaged" in refused("reference.compare", FIXTURES / "dcgan", ".")
    assert "not empty" in refused("reference.export", "--out", ".")
    assert "no preset" in refused("reference.export", "--trainer", "lenet", "--preset", "quick", "--out", "a")
    for text, words in [("step;G_loss;D_loss\n1;1;1\n", "needs the header"),
                        ("step,G_loss,D_loss\n1,1,1\n", "each of 600 iterations")]:
        Path("dcgan.csv").write_text(text)
        assert words in refused("reference.compare", FIXTURES / "training", ".")
