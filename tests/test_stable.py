"""What preset `stable` adds to the article's game: anchors, and networks of its own at large sizes."""
from dataclasses import asdict, replace

import numpy as np
import pytest
from hypothesis import given, strategies

from dcgan import anchors, data, flags, recipes, stable
from dcgan.recipes import STABLE, Z_DIM, resolve
from support import ranks
from support.pictures.store import ArrayStore
from tests.helpers import assert_close, picture

SMALL = resolve(STABLE, {"size": 32, "batch_size": 4, "G_width": 8, "D_width": 8})


def anchors_of(store):
    x = data.to_network(np.array(list(store)))
    return x, anchors.Anchors(store).near(x, np.zeros((len(x), Z_DIM))) / np.sqrt(1 - anchors.NOISE ** 2)


def test_anchors_are_the_whitened_principal_components_of_the_thumbnails():
    x, found = anchors_of(data.load(None, 64))
    assert_close(found.T @ found / len(x), np.eye(Z_DIM), 1e-6)
    assert np.abs(found.mean(0)).max() < 1e-6
    thumbnails = x.reshape(len(x), 3, 16, 4, 16, 4).mean((3, 5), float).reshape(len(x), -1)
    axes = np.linalg.eigh(np.cov(thumbnails.T))[1][:, ::-1]
    for component in range(5):
        assert abs(np.corrcoef(thumbnails @ axes[:, component], found[:, component])[0, 1]) > 0.9999


@given(strategies.integers(1, 6), strategies.integers(1, 3))
def test_few_pictures_leave_the_rest_of_z_as_it_is(distinct, repeats):
    store = ArrayStore(picture(seed, 32, 32) for seed in range(distinct) for _ in range(repeats))
    x = data.to_network(np.array(list(store)))
    z = np.random.RandomState(0).randn(len(x), Z_DIM)
    moved = anchors.Anchors(store).near(x, z)
    assert np.isfinite(moved).all()
    assert (moved != z).any(0).tolist() == [place < distinct - 1 for place in range(Z_DIM)]


def test_ranks_anchor_the_same_rows_as_one_process(monkeypatch):
    store, settings = data.load(None, 32), replace(SMALL, batch_size=6)

    def inputs():
        draw = data.Draws(store, settings, 1)
        return anchors.G_inputs(draw, draw.real(), settings)

    whole = inputs()
    monkeypatch.setattr(ranks, "share", lambda count: slice(3, 6))
    for name, rows in inputs().items():
        assert_close(rows, whole[name][3:], 1e-6)
    assert whole["anchored"].ravel().tolist() == [0, 1] * 3


def test_G_learns_to_draw_each_picture_at_its_anchor():
    faces = data.load(None, 32)
    store = ArrayStore(faces[index] for index in range(0, 160, 20))
    settings = replace(SMALL, batch_size=16, learning_rate=5e-3)
    gan = stable.build(settings)
    for step in range(1, 151):
        gan.iteration(data.Draws(store, settings, step))
    x, z = anchors_of(store)
    z = np.float32([*z, *np.random.RandomState(0).randn(8, Z_DIM)])  # a batch like those of G's step
    drawn, = gan.G.forward(z, keep_for_backward=gan.G.outputs)[1].values()
    distances = np.abs(drawn[:8, None] - x).mean((2, 3, 4))
    assert distances.argmin(1).tolist() == list(range(8))


def test_a_stored_run_without_anchors_goes_on_without():
    settings = {"preset": "stable", "size": 256, "G_width": 32}
    stored = recipes.from_record({"format": 2, "recipe": "stable", "settings": settings})
    assert not stored.anchor_weight and stored.channels(32)[-1] == 1024


@pytest.mark.parametrize("size", recipes.STABLE_BY_SIZE)
def test_a_large_size_has_its_own_networks_and_length_unless_flags_say_otherwise(size):
    assert resolve(STABLE, {"size": size}) == replace(recipes.STABLE_BY_SIZE[size], size=size)
    assert resolve(STABLE, {"size": size, "iterations": 7}).iterations == 7


@pytest.mark.parametrize("preset", ["stable", "article"])
def test_init_keeps_the_earlier_networks_at_a_large_size(preset, monkeypatch):
    earlier = resolve(recipes.PRESETS[preset], {"size": 256})
    record = {"format": 2, "trainer": "dcgan", "recipe": earlier.recipe, "settings": asdict(earlier)}
    monkeypatch.setattr(flags, "record_near", lambda path: record)
    command = flags.Command("dcgan", "dcgan_training", recipes.PRESETS, "stable")
    new = flags._new_settings(command, {"init": "earlier", "preset": "stable"})
    assert new.anchor_weight and new.channels(new.G_width) == earlier.channels(earlier.G_width)
