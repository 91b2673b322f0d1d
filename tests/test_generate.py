import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, strategies
from PIL import Image

from cntk_common import layers
from cntk_common.engine import C
from dcgan import latents, weights_file
from dcgan.generator import Generator
from support import randomness
from support.pictures import images
from tests.helpers import peer, refused, run


def test_count_grid_and_interpolation(gan_run):
    out = "絵 1".encode()
    run("dcgan.generate", gan_run, "--count", 19, "--out", out, env={"LC_ALL": "C"})
    pictures = [images.read(path) for path in sorted(Path(os.fsdecode(out)).iterdir())]
    assert len({picture.tobytes() for picture in pictures}) == len(pictures) == 19

    run("dcgan.generate", gan_run / "dcgan_generator.model", "--grid", "--interpolate", "--plain", "--out",
        "b")
    assert sorted(os.listdir("b")) == ["grid.png", "interpolation.gif"]
    assert np.abs(images.read(Path("b/grid.png"))[2:34, 2:34] - pictures[0].astype(int)).max() <= 1
    assert Image.open("b/interpolation.gif").n_frames > 80


def test_interpolation_keeps_the_length_of_z():
    path = np.array(list(latents.loop([np.array([3.0, 0]), np.array([0, 3.0])], 6)))[:6]
    np.testing.assert_allclose(np.linalg.norm(path, axis=1), 3)
    np.testing.assert_allclose(np.arctan2(path[:, 1], path[:, 0]), np.radians(np.arange(6) * 15))


def test_a_loop_that_names_its_start_again_rests_there():
    a, b = np.random.RandomState(0).randn(2, 100)
    np.testing.assert_allclose(list(latents.loop([a, b, a], 4))[8:], [a] * 4)


@given(strategies.lists(strategies.tuples(strategies.integers(0, 2 ** 32 - 9), strategies.integers(0, 8)),
                        min_size=1), strategies.sampled_from([",", ", ", " "]))
def test_seeds_as_people_list_them(ranges, between):
    text = between.join(f"{first}-{first + more}" if more else str(first) for first, more in ranges)
    assert latents.seed_list(text) == [first + k for first, more in ranges for k in range(more + 1)]


def test_a_seed_has_one_picture_whatever_else_is_asked_for(gan_run):
    run("dcgan.generate", gan_run, "--seeds", "20-0", "--grid", "--out", "all")
    run("dcgan.generate", gan_run, "--seeds", "7,3", "--interpolate", "--out", "two")
    run("dcgan.generate", gan_run, "--seed", 7, "--count", 1, "--out", "one")
    assert sorted(os.listdir("all")) == ["grid.png", *(f"seed{seed:04}.png" for seed in range(21))]
    seven, three = (images.read(Path(f"all/seed000{seed}.png")).astype(int) for seed in (7, 3))
    for path in ("two/seed0007.png", "one/000000.png"):
        assert np.abs(images.read(Path(path)) - seven).max() <= 1
    np.testing.assert_array_equal(images.read(Path("all/grid.png"))[2:34, 2:34],
                                  images.read(Path("all/seed0020.png")))

    animation = Image.open("two/interpolation.gif")
    assert animation.n_frames == 24
    for frame, near, far in [(0, seven, three), (12, three, seven)]:
        animation.seek(frame)
        shown = np.asarray(animation.convert("RGB"))
        assert np.abs(shown - near).mean() < np.abs(shown - far).mean() / 2


def test_truncation_turns_z_towards_a_typical_pictures_and_does_not_shorten_it(gan_run):
    model = Generator(gan_run).model

    def drawn(z):
        return model.eval(z.astype("f"))[:, ::-1].transpose(0, 2, 3, 1) * 127.5 + 127.5

    candidates = randomness.stream(0, "generate").randn(Generator.CANDIDATES, 100)
    pictures = drawn(candidates).round()
    typical = candidates[np.square(pictures - pictures.mean(0)).sum((1, 2, 3)).argmin()]
    z = randomness.stream(5, "generate").randn(100)
    cosine = z @ typical / np.linalg.norm(z) / np.linalg.norm(typical)
    for truncation, expected in [(0, typical), (0.5, (z + typical) / np.sqrt(2 + 2 * cosine)), (1, z)]:
        run("dcgan.generate", gan_run, "--seeds", 5, "--truncation", truncation, "--out", truncation)
        assert np.abs(images.read(Path(f"{truncation}/seed0005.png")) - drawn(expected[None])).max() < 0.51


def test_enlarging_is_bicubic(gan_run):
    run("dcgan.generate", gan_run, "--seeds", 5, "--out", "small")
    run("dcgan.generate", gan_run, "--seeds", 5, "--enlarge", 3, "--out", "large")
    small, large = Image.open("small/seed0005.png"), images.read(Path("large/seed0005.png")).astype(int)
    errors = {kind: np.abs(large - small.resize((96, 96), kind)).mean()
              for kind in (Image.NEAREST, Image.BILINEAR, Image.BICUBIC)}
    assert min(errors, key=errors.get) == Image.BICUBIC
    np.testing.assert_array_equal(large[1::3, 1::3], small)


@pytest.mark.parametrize("flags, words", [
    (["--seeds", "1-"], "such as 3,7"), (["--seeds", ""], "such as 3,7"), (["--seeds", 2 ** 32], "from 0 to"),
    (["--seeds", "0-4000000000"], "at most"), (["--seeds", 1, "--count", 2], "leave out --count"),
    (["--seeds", 1, "--seed", 0], "and --seed"), (["--seeds", "4,4", "--interpolate"], "different --seeds"),
    (["--truncation", "nan"], "from 0 to 1")])
def test_a_choice_of_pictures_that_makes_no_sense_gets_one_line(flags, words):
    assert words in refused("dcgan.generate", "run", *flags, "--out", "out") and not Path("out").exists()


def test_an_export_is_never_thought_truncated():
    assert "is about pictures" in refused("dcgan.generate", "run", "--truncation", 0, "--onnx", "g.onnx")


@pytest.fixture
def article_style_model():
    """Built from CNTK's layer library as the article's script does, and always blue in BGR."""
    h = C.reshape(C.input_variable((100,)), (-1, 1, 1))
    h = C.layers.ConvolutionTranspose2D((4, 4), 8, pad=False, bias=False, output_shape=(4, 4))(h)
    h = C.relu(C.layers.BatchNormalization(map_rank=1, use_cntk_engine=True)(h))
    h = C.layers.ConvolutionTranspose2D((5, 5), 3, pad=True, strides=2, output_shape=(8, 8), init=0)(h)
    h.b.value = np.float32([9, -9, -9]).reshape(h.b.shape)
    C.tanh(h).save("theirs.model")
    return Path("theirs.model")


def test_a_generator_from_the_articles_own_script(article_style_model):
    run("dcgan.generate", article_style_model, "--count", 1, "--out", "out")
    assert (images.read(Path("out/000000.png")) == [0, 0, 255]).all()


@pytest.mark.parametrize("ours", [True, False])
def test_onnxruntime_gives_cntks_pictures_in_rgb_at_any_batch_size(gan_run, article_style_model, ours):
    source = gan_run if ours else article_style_model
    assert run("dcgan.generate", source, "--onnx", "g.onnx").err == ""
    z = np.random.RandomState(0).randn(7, 100).astype("f")
    np.savez("z.npz", one=z[:1], seven=z)
    peer("tests.peers.onnx_runtimes", "onnxruntime", "g.onnx", "z.npz", "out.npz")
    expected, actual = Generator(source).model.eval(z)[:, ::-1], np.load("out.npz")
    np.testing.assert_allclose(actual["seven"], expected, atol=1e-4)
    np.testing.assert_allclose(actual["one"], expected[:1], atol=1e-4)
    peer("tests.peers.onnx_runtimes", "opencv", "g.onnx", "z.npz", "out.npz")
    np.testing.assert_allclose(np.load("out.npz")["seven"], expected, atol=1e-4)


def test_a_runs_model_is_preferred_to_an_export_beside_it(gan_run):
    folder = Path(shutil.copytree(str(gan_run), "run"))
    stale = {name: 0 * value for name, value in layers.get_weights(Generator(folder).model).items()}
    weights_file.write(folder / weights_file.NAME, stale)
    z = np.ones((1, 100))
    np.testing.assert_array_equal(Generator(folder).pictures(z), Generator(gan_run).pictures(z))


@pytest.mark.parametrize("damage", [
    lambda data: data[:len(data) // 2], lambda data: b"", lambda data: b"text\n" * 99,
    lambda data: data[:99999] + bytes(8) + data[100007:]])
def test_a_damaged_model_gets_one_line(gan_run, damage):
    Path("bad.model").write_bytes(damage((gan_run / "dcgan_generator.model").read_bytes()))
    assert "damaged" in refused("dcgan.generate", "bad.model", "--out", "out")
    assert not Path("out").exists()


def test_other_mistakes_get_one_line(gan_run):
    assert "not a generator" in refused("dcgan.generate", gan_run / "dcgan_discriminator.model", "--out", "a")
    assert "not empty" in refused("dcgan.generate", gan_run, "--out", gan_run)
    assert "exists already" in refused("dcgan.generate", gan_run, "--onnx", gan_run / "samples.png")
    assert "from 1 to" in refused("dcgan.generate", gan_run, "--out", "a", "--count", 10 ** 12)
