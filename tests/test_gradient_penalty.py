from pathlib import Path

import numpy as np
import pytest

from cntk_common import layers, tuned
from cntk_common.engine import C, runtime
from dcgan.networks import discriminator
from dcgan.recipes import GRADIENT_PENALTY_PRESETS, resolve
from gradient_penalty.algorithm import build
from gradient_penalty.penalty import input_gradient, norm
from support import tables
from tests.helpers import assert_close, refused, run


def test_the_input_gradient_is_cntks_own():
    random, x = np.random.RandomState(0), C.input_variable((3, 32, 32), needs_gradient=True)
    critic = discriminator(x, [8, 16, 32], random, normalised=False)
    data = random.randn(3, 3, 32, 32).astype("f")
    gradient = input_gradient(critic, at=x * 1)
    for graph in (gradient, *tuned.for_training(gradient)):
        assert_close(graph.eval(data), critic.grad({x: data}), 1e-5)


def critic_loss(z, x_real, mix, size, dtype, monkeypatch, is_tuned):
    monkeypatch.setattr(runtime, "tuned", is_tuned)
    settings = resolve(GRADIENT_PENALTY_PRESETS["quick"], {"size": size, "G_width": 2, "D_width": 3})
    with C.default_options(dtype=dtype):
        gan = build(settings)
    random = np.random.RandomState(1)
    for _, tensor in layers.named_tensors(gan.D).items():  # large enough for every term to matter
        tensor.value = (random.randn(*tensor.shape) * 0.25).astype("f").astype(dtype)
    loss = gan.train_D.loss
    inputs = {"z": z, "x_real": x_real, "mix": mix}
    return gan.D, loss, gan.train_D.feed({name: value.astype(dtype) for name, value in inputs.items()})


@pytest.mark.parametrize("size", [32, 64])
def test_the_critics_gradients_match_float64_finite_differences(size, monkeypatch):
    random = np.random.RandomState(0)
    inputs = [array.astype("f") for array in (
        random.randn(2, 100), random.uniform(-1, 1, (2, 3, size, size)), random.rand(2, 1, 1, 1))]
    D, loss, feed = critic_loss(*inputs, size, np.float64, monkeypatch, is_tuned=False)

    def total():
        return loss.forward(feed, [loss.output], {loss.output})[1][loss.output].sum()

    def slope(tensor, index, step=1e-7):
        original, ends = tensor.value, []
        for change in (step, -step):
            moved = original.copy()
            moved.flat[index] += change
            tensor.value = moved
            ends.append(total())
        tensor.value = original
        return (ends[0] - ends[1]) / (2 * step)

    slopes = {name: {index: slope(tensor, index) for index in random.permutation(tensor.value.size)[:6]}
              for name, tensor in layers.named_tensors(D).items()}
    for is_tuned in (False, True):
        D, loss, feed = critic_loss(*inputs, size, np.float32, monkeypatch, is_tuned)
        for parameter, gradient in loss.grad(feed, D.parameters).items():
            if parameter.name == "D_out.bias":
                assert gradient == 0
                continue
            for index, expected in slopes[parameter.name].items():
                assert abs(gradient.flat[index] - expected) <= 1e-5 * np.abs(gradient).max(), parameter.name


@pytest.mark.parametrize("length, penalty", [(1, 0), (3, 4), (0, 1)])
def test_a_linear_critic_has_the_penalty_of_its_weights_length(length, penalty):
    x, weights = C.input_variable((3, 4, 4)), np.random.RandomState(0).randn(1, 3, 4, 4)
    critic = layers.convolution(x, "D_out", weights * length / np.linalg.norm(weights), pad=False)
    graph = C.square(norm(input_gradient(critic, at=x * 1)) - 1)
    gradient, value = graph.grad({x: np.ones((2, 3, 4, 4), "f")}, graph.parameters, [graph.output])
    np.testing.assert_allclose(value, penalty, atol=1e-5)
    assert np.isfinite(gradient).all()


@pytest.mark.parametrize("weight, low, high", [(10, 0.7, 1.5), (0, 3, np.inf)])
def test_the_penalty_holds_the_gradient_norm_near_one(weight, low, high):
    run("gradient_penalty", "--iterations", 100, "--batch-size", 8, "--penalty-weight", weight,
        "--out", "run")
    table = tables.read_csv(Path("run/dcgan.csv"))
    assert list(table) == ["step", "G_loss", "D_loss", "wasserstein", "penalty", "gradient_norm"]
    assert low < table["gradient_norm"][-20:].mean() < high
    np.testing.assert_allclose(table["D_loss"], weight * table["penalty"] - table["wasserstein"],
                               rtol=1e-3, atol=1e-3)
    run("dcgan.generate", "run", "--count", 1, "--out", "pictures")
    assert Path("pictures/000000.png").exists()


def test_stable_is_not_offered_since_its_changes_are_the_dcgans():
    assert "choose from 'article', 'quick')" in refused("gradient_penalty", "--preset", "stable")
