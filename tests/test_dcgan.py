"""The article's networks, losses, optimiser and data."""
import colorsys
import math
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest

import dcgan_training
from cntk_common import layers, learners, tuned
from cntk_common.engine import C, runtime
from dcgan import data, networks, recipes, stable
from dcgan.average import MovingAverage
from dcgan.recipes import PRESETS, SIZES, resolve
from reference.recording.gan import GanRecorder
from reference.recording.recording import Recording
from support.pictures.store import ArrayStore
from tests.helpers import assert_close, picture


def test_the_article_has_its_parameter_counts():
    article, random = PRESETS["article"], np.random.RandomState(0)
    G = networks.generator(C.input_variable(100), article.channels(article.G_width), random)
    D = networks.discriminator(C.input_variable(G.shape), article.channels(article.D_width), random)
    assert [sum(p.value.size for p in n.parameters) for n in (G, D)] == [19_104_035, 6_306_561]
    assert G.shape == (3, 256, 256)
    assert layers.get_weights(G)["G1.weight"].std() == pytest.approx(0.02, rel=1e-2)


@pytest.mark.parametrize("size", SIZES[:-1])
def test_other_sizes_keep_32_channels_next_to_the_picture(size):
    widths = recipes.Dcgan(size=size).channels(32)
    G = networks.generator(C.input_variable(100), widths, np.random.RandomState(0))
    assert G.shape == (3, size, size) and layers.get_weights(G)["G_out.weight"].shape == (32, 3, 5, 5)


@pytest.mark.parametrize("preset, batch_size, step, rate", [
    ("article", 16, 1.25e-5, lambda: {"lr": 1e-4, "unit_gain": False}),
    ("revised", 32, 1e-4, lambda: {"lr": C.learning_parameter_schedule_per_sample(1e-4)})])
def test_200_steps_of_our_adam_are_those_of_the_authors_call(preset, batch_size, step, rate):
    recipe = resolve(PRESETS[preset], {})
    ours, theirs = (layers.parameter(np.zeros(64), "w") for _ in range(2))
    our_learner = learners.adam([ours], recipe.learning_rate, recipe.beta1, recipe.beta2, recipe.clip)
    their_learner = C.adam([theirs], **rate(), momentum=0.5, gradient_clipping_with_truncation=True,
                           gradient_clipping_threshold_per_sample=batch_size)
    scales = np.geomspace(3000, 1e-3, 200)[:, None]  # from far past the clipping to far under it
    gradients = np.float32((np.random.RandomState(0).randn(200, 64) + 0.5) * scales)
    for number, gradient in enumerate(gradients):
        our_learner.update({ours: gradient.copy()}, recipe.batch_size)
        their_learner.update({theirs: gradient.copy()}, batch_size)
        assert_close(ours.value, theirs.value, 1e-6)
        if number == 0:
            np.testing.assert_allclose(theirs.value, -step * np.sign(gradient), rtol=2e-3)


def test_batch_norm_uses_cntks_own_engine():
    def engine(function):
        node, = C.logging.graph.depth_first_search(
            function, lambda n: getattr(n, "op_name", "") == "BatchNormalization" and not n.is_block, -1)
        return node.attributes["useCuDNNEngine"]

    x = C.input_variable((2, 4, 4))
    authors = C.layers.BatchNormalization(map_rank=1, use_cntk_engine=True)(x)
    assert (engine(layers.batch_norm(x, "norm")), engine(authors)) == (False, False)


@pytest.mark.parametrize("batch_size", [2, 16])
def test_the_learning_rate_is_the_real_step_at_any_batch_size(batch_size):
    settings = resolve(PRESETS["quick"], {"size": 32, "batch_size": batch_size, "beta2": 0.99})
    gan = dcgan_training.build(settings)
    before = layers.get_weights(gan.G)["G1.weight"]
    gan.iteration(data.Draws(data.load(None, 32), settings, 1))
    step = np.median(np.abs(layers.get_weights(gan.G)["G1.weight"] - before))
    assert step == pytest.approx(2e-4, rel=0.01)


def test_a_confident_discriminator_still_gives_a_loss_and_a_gradient():
    gan = dcgan_training.build(resolve(PRESETS["quick"], {"size": 32}))
    bias = layers.named_tensors(gan.D)["D_out.bias"]
    bias.value = np.full(bias.shape, 200, "f")
    feed = gan.train_D.feed({"z": np.ones((2, 100), "f"), "x_real": np.ones((2, 3, 32, 32), "f")})
    gradient, loss = gan.train_D.loss.grad(feed, [bias], [gan.train_D.loss.output])
    assert loss.mean() == pytest.approx(200, abs=5) and gradient.item() == pytest.approx(2)


def test_tuned_and_plain_give_the_same_losses_and_gradients(monkeypatch):
    settings = resolve(PRESETS["article"], {"size": 32, "batch_size": 6})
    fast = GanRecorder(dcgan_training.build(settings), settings, Recording(Path()))
    fast.probe()
    monkeypatch.setattr(runtime, "tuned", False)
    plain = GanRecorder(dcgan_training.build(settings), settings, Recording(Path(), fast.recording.inputs))
    plain.probe()
    assert fast.gan.train_D.loss.uid != fast.gan.train_D.stock_loss.uid
    for name, expected in plain.recording.results.items():
        if name.endswith("loss") or "gradient" in name:
            assert_close(fast.recording.results[name], expected, 1e-4)


def test_pictures_are_bgr_between_minus_one_and_one_and_back():
    red = np.uint8([[[[255, 0, 0]]]])
    assert data.to_network(red).ravel().tolist() == [-1, -1, 1]
    pictures = np.stack([picture(0), picture(1)])
    np.testing.assert_array_equal(data.to_pictures(data.to_network(pictures)), pictures)


def test_jitter_follows_cntks_colour_transform():
    original = picture(0, 6, 5)
    lit = np.clip(original * 1.15 - 0.1 * original.mean(), 0, 255).reshape(-1, 3)
    hsv = [colorsys.rgb_to_hsv(*pixel) for pixel in lit]
    expected = [colorsys.hsv_to_rgb(h, min(1, s * 1.2), v) for h, s, v in hsv]
    np.testing.assert_allclose(data.jitter(original, -0.1, 0.15, 0.2).reshape(-1, 3), expected, atol=0.01)


@pytest.mark.parametrize("count", [3, 10])
def test_every_picture_comes_once_an_epoch_and_every_batch_is_full(count):
    store = ArrayStore(np.full((2, 2, 3), number, np.uint8) for number in range(count))
    settings = resolve(PRESETS["quick"], {"batch_size": 4, "jitter": 0})
    batches = [data.real_batch(store, settings, number) for number in range(count)]
    epochs = data.to_pictures(np.concatenate(batches))[:, 0, 0, 0].reshape(4, count)
    assert (np.sort(epochs) == np.arange(count)).all() and len(set(map(tuple, epochs))) > 1


@pytest.mark.parametrize("path", [lambda *outputs: outputs, tuned.for_training], ids=["plain", "tuned"])
def test_translation_moves_each_picture_one_way_and_its_gradient_back(path):
    def moved(pictures, shifts):
        padded = np.pad(pictures, [(0, 0), (0, 0), (9, 9), (9, 9)], "constant")
        return np.stack([picture[:, 9 - down:15 - down, 9 - right:17 - right]
                         for picture, (right, down) in zip(padded, shifts)])

    shifts = np.array([[0, 0], [2, -1], [-2, 2], [0, 5], [-8, 0], [9, 9]])
    pictures, weights = np.random.RandomState(0).randn(2, len(shifts), 3, 6, 8).astype("f")
    x, by = C.input_variable((3, 6, 8), needs_gradient=True), C.input_variable((2, 1, 1))
    feed = {x: pictures, by: np.float32(shifts[..., None, None])}
    y, = path(layers.translated(x, by))
    assert_close(y.eval(feed), moved(pictures, shifts), 1e-6)
    gradient = C.reduce_sum(y * weights[0]).grad(feed, [x])
    assert_close(gradient, moved(weights[[0] * len(shifts)], -shifts), 1e-6)


def first_losses(build, settings):
    gan, store = build(settings), data.load(None, settings.size)
    return np.array([[*gan.iteration(data.Draws(store, settings, step)).values()] for step in (1, 2)])


def test_stable_is_the_articles_game_apart_from_its_own_settings():
    settings = resolve(PRESETS["stable"], {"size": 32, "batch_size": 4})
    unshifted = replace(settings, D_batch_norm=True, translation=0)
    article = recipes.from_values("dcgan", asdict(settings))
    D_loss = first_losses(dcgan_training.build, article)[0, 1]  # later noise follows the shifts' dice
    assert first_losses(stable.build, unshifted)[0, 1] == pytest.approx(D_loss, rel=1e-5)
    assert first_losses(stable.build, replace(unshifted, translation=0.25))[0, 1] != pytest.approx(D_loss)


def test_stable_trains_alike_tuned_and_plain(monkeypatch):
    settings = resolve(PRESETS["stable"], {"size": 32, "batch_size": 4})
    fast = first_losses(stable.build, settings)
    monkeypatch.setattr(runtime, "tuned", False)
    assert_close(fast, first_losses(stable.build, settings), 1e-4)


def test_the_moving_average_forgets_half_in_its_half_life():
    network = layers.dense(C.input_variable(1), "d", np.zeros((1, 1)), np.zeros(1))
    average = MovingAverage(network, half_life=64)
    layers.set_weights(network, {"d.weight": np.ones(1), "d.bias": np.ones(1)})
    for step in range(8001, 8065):
        average.update(step)
    assert math.isclose(layers.get_weights(average.network)["d.weight"].item(), 0.5, rel_tol=1e-5)
