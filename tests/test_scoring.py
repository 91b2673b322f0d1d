import hashlib
import json
import os
from pathlib import Path

import cv2
import numpy as np
import pytest
import scipy.linalg
from hypothesis import given, strategies
from scipy.spatial.distance import cdist

from classify.networks import squeezenet
from inception_score import features, metrics, scoring
from inception_score.sources import open_pictures
from support import downloads, files
from support.errors import UserError
from support.pictures import sheets
from tests.helpers import peer, picture, picture_folder, refused, run, save
from tests.mock_web import Server


def clouds(seed, n=40, m=30, d=6):
    random = np.random.RandomState(seed)
    return random.randn(n, d) @ random.randn(d, d), random.randn(m, d) * 2 + 0.5


def test_the_network_and_its_resizing_agree_with_pytorch(weights):
    pictures = {"small": picture(0, 32, 32), "mixed": picture(1, 500, 120),
                "large": np.random.RandomState(0).randint(256, size=(700, 640, 3), dtype=np.uint8)}
    np.savez("pictures.npz", **pictures)
    peer("tests.peers.oracles", "inception", weights["inception"], "pictures.npz", "expected.npz")
    for batch_size in (1, 2):
        inception = features.Inception(weights["inception"], batch_size)
        ours = features.split(inception.run(map(features.prepare, pictures.values()), 3, ""))
        for name, expected in np.load("expected.npz").items():
            np.testing.assert_allclose(getattr(ours, name), expected, atol=1e-3)


@given(strategies.integers(1, 12), strategies.integers(1, 4))
def test_inception_score_closed_forms(classes, splits):
    one_hot = 1000.0 * np.tile(np.eye(12)[:classes], (splits, 1))
    assert metrics.inception_score(one_hot, splits) == pytest.approx((classes, 0))
    identical = np.tile(np.arange(classes, dtype=float), (8, 1))
    assert metrics.inception_score(identical, splits) == pytest.approx((1, 0))


def test_class_sorted_input_scores_like_shuffled_input():
    random = np.random.RandomState(0)
    logits = 6 * np.eye(10).repeat(200, axis=0) + random.randn(2000, 10)
    protocol = scoring.Protocol(splits=10, seed=0, shuffle=True)
    (sorted_score, spread), (mixed, _) = (protocol.inception_score(rows)
                                          for rows in (logits, random.permutation(logits)))
    assert abs(sorted_score - mixed) < spread
    assert protocol._replace(shuffle=False).inception_score(logits)[0] < 1.2


@given(strategies.integers(0, 999))
def test_fid_is_the_textbook_formula(seed):
    a, b = clouds(seed)
    Ca, Cb = np.cov(a.T), np.cov(b.T)
    trace = np.trace(Ca + Cb - 2 * scipy.linalg.sqrtm(Ca @ Cb)).real
    expected = np.square(a.mean(0) - b.mean(0)).sum() + trace
    assert metrics.frechet_distance(a, b) == pytest.approx(expected, rel=1e-6)


def test_fid_with_fewer_pictures_than_features():
    a = np.random.RandomState(0).rand(9, 300)
    assert metrics.frechet_distance(a, a) == pytest.approx(0, abs=1e-9)
    assert metrics.frechet_distance(a, a + 0.1) == pytest.approx(3)


def test_pairwise_metrics_match_their_definitions_across_blocks(monkeypatch):
    monkeypatch.setattr(metrics, "_BLOCK", 7)
    a, b = clouds(0)
    Kaa, Kbb, Kab = ((x @ y.T / 6 + 1) ** 3 for x, y in ((a, a), (b, b), (a, b)))
    expected = Kaa[~np.eye(40, dtype=bool)].mean() + Kbb[~np.eye(30, dtype=bool)].mean() - 2 * Kab.mean()
    assert metrics.kernel_distance(a, b) == pytest.approx(expected)
    radii = np.sort(cdist(a, a))[:, 3]
    assert 0 < metrics.coverage(b, a) == (cdist(b, a) <= radii).any(1).mean() < 1
    assert metrics.coverage(a, a) == 1 and metrics.coverage(a + 100, a) == 0
    np.testing.assert_array_equal(metrics.nearest(b, a, 1)[:, 0], cdist(b, a).argmin(1))


def test_a_run_scores_like_its_saved_pictures(gan_run, weights):
    run("dcgan.generate", gan_run, "--count", 6, "--out", "saved")
    flags = ["--json", "--splits", 2, "--weights", weights["inception"]]
    result = json.loads(run("inception_score", gan_run, "--count", 6, "--real", "saved", *flags).out)
    assert result["fid"] == pytest.approx(0, abs=1e-3) and result["precision"] == result["recall"] == 1
    assert result["inception_score"] == pytest.approx(result["real_inception_score"])
    assert {"count": 6, "splits": 2, "seed": 0, "real_size": 32}.items() <= result["protocol"].items()
    assert Path("neighbours-001.png").exists()

    entry, = files.cache_folder("features").iterdir()
    entry.write_bytes(entry.read_bytes()[:100])
    os.rename("saved", "moved")
    again = json.loads(run("inception_score", gan_run, "--count", 6, "--real", "moved", *flags).out)
    assert again == result and list(entry.parent.iterdir()) == [entry]


def test_a_run_and_its_pictures_get_the_same_figures_against_larger_real_ones(gan_run, weights):
    run("dcgan.generate", gan_run, "--count", 5, "--seed", 3, "--grid", "--interpolate", "--out", "saved")
    flags = ["--real", picture_folder(Path("real"), 4), "--seed", 3, "--json", "--splits", 1,
             "--weights", weights["inception"]]
    from_run = json.loads(run("inception_score", gan_run, "--count", 5, *flags).out)
    assert json.loads(run("inception_score", "saved", *flags).out) == from_run
    run("inception_score", gan_run, "--count", 4, "--plain", *flags)
    assert len(os.listdir(files.cache_folder("features"))) == 2  # --plain computed its own


def real_set(source, size=None):
    return scoring.RealSet(Path(source), size, scoring.Protocol(1, 0, True))


@pytest.mark.parametrize("size", [(16, 16), (24, 12)])
def test_real_pictures_are_seen_at_the_size_of_a_perfect_generators_samples(size):
    for number in range(4):
        save(Path(f"real/{number}.png"), picture(number, 96, 48))
        middle = picture(number, 96, 48)[:, 24:72] if size == (16, 16) else picture(number, 96, 48)
        save(Path(f"perfect/{number}.png"), cv2.resize(middle, size, interpolation=cv2.INTER_AREA))
    samples = open_pictures(Path("perfect"))
    real = real_set("real", samples.size)
    np.testing.assert_array_equal(list(map(real.prepared, range(4))), list(samples.stream(features.prepare)))


def test_repeats_and_mirrors_are_no_part_of_the_real_set():
    originals = [picture(number, 100, 80) for number in range(4)]
    for number, original in enumerate(originals):
        save(Path(f"real/{number}.png"), original)
    save(Path("real/copy.bmp"), originals[0])
    save(Path("real/flipped.png"), originals[1][:, ::-1])
    save(Path("real/flipped.jpg"), originals[2][:, ::-1])
    np.save("real.npy", [*originals, *(original[:, ::-1] for original in originals)])
    for source in ("real", "real.npy"):
        np.testing.assert_array_equal(list(real_set(source)._store), originals)


def test_sheets_and_animations_are_not_samples_but_other_sizes_are():
    tiled = [picture(number, 16, 16) for number in range(6)]
    for number, sample in enumerate(tiled):
        save(Path(f"samples/s{number}.png"), sample)
    save(Path("samples/overview.png"), sheets.sheet(tiled))
    sheets.write_gif(Path("samples/walk.gif"), tiled, 50)
    assert open_pictures(Path("samples"))[:2] == (6, (16, 16))
    save(Path("samples/larger.png"), picture(9, 32, 32))
    assert open_pictures(Path("samples"))[:2] == (7, None)


@pytest.mark.parametrize("store", [np.save, np.savez])
def test_arrays_are_read_as_the_pictures_that_they_hold(store):
    stack, name = np.stack([picture(n) for n in range(4)]), Path("a.npy" if store is np.save else "a.npz")
    for stored, expected in [(stack, stack), (stack[0], stack[:1]),
                             (stack.transpose(0, 3, 1, 2).copy(), stack),
                             (stack[..., 0], stack[..., :1].repeat(3, 3))]:
        store(str(name), stored)
        np.testing.assert_array_equal(list(open_pictures(name).stream(np.copy)), expected)
    for ambiguous in (stack[0, ..., 0], stack[:3, ..., 0], np.zeros((40, 48, 4), np.uint8)):
        store(str(name), ambiguous)
        with pytest.raises(UserError, match="save the pictures as"):
            open_pictures(name)


def test_other_kinds_of_file_are_named_for_what_they_are(gan_run, lenet_run):
    np.savez("statistics.npz", mu=np.zeros(4), sigma=np.eye(4))
    for source, words in [("statistics.npz", "FID statistics"), (lenet_run, "a classifier's run"),
                          (lenet_run / "best.model", "is a classifier"),
                          (gan_run / "checkpoint", "checkpoints"),
                          (gan_run / "checkpoint/0000000060.zip", "is a checkpoint"),
                          (gan_run / "samples.png", "a single picture")]:
        with pytest.raises(UserError, match=words):
            open_pictures(Path(source))
    for source, words in [("statistics.npz", "FID statistics"), (gan_run, "a GAN's run")]:
        with pytest.raises(UserError, match=words):
            real_set(source)


def test_an_npz_scores_like_a_folder(weights):
    np.savez_compressed("set.npz", images=[picture(n) for n in range(4)], labels=range(4))
    flags = ["--splits", 1, "--weights", weights["inception"]]
    from_npz, from_folder = (run("inception_score", source, *flags).out
                             for source in ("set.npz", picture_folder(Path("set"), 4)))
    assert from_npz == from_folder and "inception_v3.tv_in1k, count 4, splits 1, seed 0" in from_npz


def test_large_real_pictures_are_prepared_like_any_others():
    large = [picture(n, 900, 700) for n in range(4)]
    np.savez("large.npz", large)
    real = scoring.RealSet(Path("large.npz"), None, scoring.Protocol(1, 0, True))
    np.testing.assert_array_equal(real.prepared(3), features.prepare(large[3]))


def test_mistakes_get_one_line(gan_run, lenet_run, weights):
    few = picture_folder(Path("few"), 3)
    np.savez("floats.npz", np.zeros((20, 3, 8, 8)))
    Path("cut.npz").write_bytes(Path("floats.npz").read_bytes()[:999])
    for flags, words in [([few], "3 pictures cannot make 10 splits"), (["floats.npz"], "uint8"),
                         (["cut.npz"], "damaged"), ([lenet_run / "best.model"], "not a generator"),
                         ([gan_run, "--real", few, "--splits", 1], "needs 4 to"),
                         (["none"], "does not exist"),
                         ([gan_run, "--weights", weights["resnet50"]], "is not inception_v3")]:
        assert words in refused("inception_score", *flags)


def test_only_a_whole_download_is_cached(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    data = os.urandom(5000)
    with Server() as server:
        monkeypatch.setenv("HF_ENDPOINT", f"{server.url}/")
        assert squeezenet.WEIGHTS.url.startswith(f"{server.url}/onnxmodelzoo/")
        source = downloads.Source("net", "net", hashlib.sha256(data).hexdigest())
        for answer, words in [(lambda h: h.reply(data[:99], Content_Length=5000), "cut off"),
                              (lambda h: h.reply(b"", 404), "answered HTTP 404 Not Found")]:
            server.host("net", answer)
            with pytest.raises(UserError, match=words):
                downloads.fetch(source)
            assert not os.listdir(files.cache_folder("weights"))
        server.host("net", data)
        assert downloads.fetch(source) == data
    assert downloads.fetch(source) == data  # with the server gone
    next(files.cache_folder("weights").iterdir()).write_bytes(b"rotten")
    with pytest.raises(UserError, match="check the network.*--weights"):
        downloads.fetch(source)
