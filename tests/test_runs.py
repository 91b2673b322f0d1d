"""GAN runs through the real command: their folders, stopping, resuming and bad input."""
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.distance import cdist

from dcgan import data, recipes
from dcgan.generator import Generator
from dcgan.previews import preview_noise
from support import tables
from support.pictures import images
from support.runs import checkpoints
from tests.helpers import (AS_ANYONE, ROOT, TINY, assert_same_model, contents, finish, picture_folder,
                           refused, row_count, run, save, start, tiles, wait_until)

TRAIN, GENERATOR = "dcgan_training.py", "dcgan_generator.model"


def assert_same_run(a, b):
    assert (a / "dcgan.csv").read_bytes() == (b / "dcgan.csv").read_bytes()
    assert_same_model(a / GENERATOR, b / GENERATOR)


def copy_of(folder):
    return Path(shutil.copytree(str(folder), "copy"))


def flip_a_byte(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


def test_the_run_folder(gan_run):
    table = tables.read_csv(gan_run / "dcgan.csv")
    assert list(table) == ["step", "G_loss", "D_loss"] and table["step"].tolist() == list(range(1, 61))
    assert json.loads((gan_run / "settings.json").read_text())["settings"]["learning_rate"] == 2e-4
    assert images.read(gan_run / "losses.png").std() > 5
    assert Image.open(gan_run / "progress.gif").n_frames == 3
    assert next((gan_run / "tensorboard").iterdir()).read_bytes().count(b"G_loss") == 60


def test_the_samples_are_the_saved_generators_pictures_of_fixed_noise(gan_run):
    samples = tiles(images.read(gan_run / "samples.png"), 32)
    assert samples.std((1, 2)).min() > 3 and samples.std(0).mean() > 3  # neither flat nor all alike
    z = preview_noise(replace(recipes.PRESETS["quick"], size=32))
    assert np.abs(samples - Generator(gan_run).pictures(z)).max() <= 1


@pytest.mark.parametrize("preset", ["quick", "stable"])
def test_the_pictures_become_faces_and_sooner_from_earlier_weights(preset):
    faces = np.array(list(data.load(None, 32)))
    for number, face in enumerate(faces):
        save(Path("some" if number < 400 else "others", f"{number}.png"), face)

    def likeness(folder):
        """The samples' median correlation with the other people's face that is most like each."""
        samples = tiles(images.read(Path(folder, "samples.png")), 32).reshape(64, -1)
        return np.median(1 - cdist(samples, faces[400:].reshape(-1, 32 * 32 * 3), "correlation").min(1))

    new = ["--preset", preset, "--size", 32, "--iterations", 3]
    run(TRAIN, *new, "--data", "some", "--out", "run")
    assert likeness("run") < 0.25
    run(TRAIN, "--resume", "run", "--iterations", 400)
    assert likeness("run") > 0.45
    run(TRAIN, *new, "--data", "others", "--init", "run", "--out", "next")
    assert likeness("next") > 0.45  # at once, where a run from nothing had no faces yet


def test_saved_models_need_none_of_our_operators(gan_run):
    code = ("import numpy as np; from cntk_common.loading.native import import_cntk; C = import_cntk();"
            f"G, D = (C.load_model('{gan_run}/dcgan_%s.model' % n) for n in ('generator', 'discriminator'));"
            "p = D.eval(G.eval(np.ones((2, 100), 'f'))); assert p.shape == (2, 1) and 0 < p[0] < 1")
    subprocess.run([sys.executable, "-c", code], cwd=str(ROOT), check=True)


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_stopped_and_moved_run_ends_like_one_never_stopped(gan_run, stop):
    job = start(TRAIN, *TINY, "--iterations", 60, "--checkpoint-every", 9, "--out", "first")
    wait_until(lambda: row_count(Path("first/dcgan.csv")) >= 22, job)
    job.send_signal(stop)
    finish(job, -stop if stop == signal.SIGKILL else 128 + stop)
    if stop != signal.SIGKILL:
        assert "--resume first" in job.err
        assert int(max(Path("first/checkpoint").iterdir()).stem) == row_count(Path("first/dcgan.csv"))
    name = "顔 é 1".encode()
    os.rename(b"first", name)
    run(TRAIN, "--resume", name, env={"LC_ALL": "C"})
    assert_same_run(Path(os.fsdecode(name)), gan_run)
    assert len(os.listdir(name + b"/checkpoint")) == checkpoints.KEPT


@pytest.mark.parametrize("module, flags", [
    (TRAIN, ["--preset", "stable"]), (TRAIN, ["--plain"]), ("gradient_penalty", ["--critic-steps", 2])])
def test_an_extended_run_ends_like_a_longer_one(module, flags):
    common = [*TINY, *flags, "--data", picture_folder(Path("pictures"), 7)]
    run(module, *common, "--iterations", 10, "--out", "whole")
    run(module, *common, "--iterations", 5, "--out", "parts")
    run(module, "--resume", "parts", "--iterations", 10, *({"--plain"} & set(flags)))
    assert_same_run(Path("whole"), Path("parts"))


def test_a_damaged_checkpoint_falls_back_on_the_one_before(gan_run):
    folder = copy_of(gan_run)
    flip_a_byte(folder / "checkpoint/0000000060.zip")
    assert "iterations 40 to 60" in run(TRAIN, "--resume", folder).err
    assert_same_run(folder, gan_run)
    for path in folder.glob("checkpoint/*"):
        path.write_bytes(path.read_bytes()[:1000])
    before = contents(folder)
    assert "every checkpoint" in refused(TRAIN, "--resume", folder)
    assert contents(folder) == before


def test_a_tuned_checkpoint_goes_on_plain(gan_run):
    folder = copy_of(gan_run)
    (folder / "checkpoint/0000000060.zip").unlink()
    run(TRAIN, "--resume", folder, "--iterations", 42, "--plain")
    losses = [tables.read_csv(each / "dcgan.csv")["G_loss"][40:42] for each in (folder, gan_run)]
    np.testing.assert_allclose(*losses, rtol=5e-3)


def test_a_full_disk_keeps_the_last_checkpoint(gan_run):
    folder = copy_of(gan_run)
    before = contents(folder / "checkpoint")
    room = {resource.RLIMIT_FSIZE: max(map(len, before.values())) - 1000}
    message = refused(TRAIN, "--resume", folder, "--iterations", 62, limits=room)
    assert "0000000062.zip" in message and contents(folder / "checkpoint") == before
    run(TRAIN, "--resume", folder)
    assert row_count(folder / "dcgan.csv") == 62


def test_a_loss_that_is_not_finite_stops_the_run(gan_run):
    folder = copy_of(gan_run)
    before = contents(folder / "checkpoint")
    Path("poisoned.py").write_text(
        "import dcgan_training, numpy\nfrom dcgan.data import Draws\n"
        "Draws.real = lambda self: self._real[0] * (numpy.nan if self.step == 63 else 1)\n"
        "dcgan_training.main()")
    assert "diverged at iteration 63" in refused("poisoned", "--resume", folder, "--iterations", 70)
    assert contents(folder / "checkpoint") == before


def test_two_processes_never_share_a_folder():
    job = start(TRAIN, *TINY, "--iterations", 10 ** 6, "--out", "busy")
    try:
        assert "iterations 0 to 1000000" in job.stderr.readline()
        assert "This will take about" in job.stderr.readline()
        assert "another process" in refused(TRAIN, "--resume", "busy")
        assert "holds another run" in refused(TRAIN, "--out", "busy")
    finally:
        job.terminate()
    finish(job, 128 + signal.SIGTERM)


def test_data_may_move_but_not_change():
    picture_folder(Path("here"), 3)  # fewer than a batch
    Path("here/notes.txt").write_text("not a picture")
    Path("here/Thumbs.db").touch()
    said = run(TRAIN, *TINY, "--data", "here", "--iterations", 2, "--out", "run").err
    assert "Preset article: 3 pictures" in said and "notes.txt is not a picture" in said
    assert "Thumbs" not in said
    os.rename("here", "there")
    assert "add --data" in refused(TRAIN, "--resume", "run")
    run(TRAIN, "--resume", "run", "--data", "there", "--iterations", 3)
    os.remove("there/0.png")
    assert "differ from the 3" in refused(TRAIN, "--resume", "run", "--iterations", 4)
    assert row_count(Path("run/dcgan.csv")) == 3


def test_the_first_message_says_when_the_articles_recipe_shows_faces():
    article, revised = (run(TRAIN, *TINY, "--preset", preset, "--iterations", 1).err
                        for preset in ("article", "revised"))
    assert "noise until about iteration 5,000" in article and "noise" not in revised


def test_a_map_file_in_the_current_folder_is_used_under_any_locale():
    folder = picture_folder(Path(os.fsdecode("顔".encode())), 2)
    Path("train_dcgan_map.txt").write_bytes("\ufeff顔\\0.png\t0\r\n\r\n顔\\1.png\t0\r\n顔\\2.png\t0".encode())
    before = contents(folder)
    said = run(TRAIN, *TINY, "--iterations", 1, env={"LC_ALL": "C"}).err
    assert "Preset article: 2 pictures" in said and "顔/2.png cannot be read" in said
    assert contents(folder) == before


def test_a_closed_pipe_loses_no_work():
    job = start(TRAIN, *TINY, "--iterations", 5, "--out", "run", stderr=subprocess.STDOUT)
    job.stdout.close()
    assert job.wait() == 0 and row_count(Path("run/dcgan.csv")) == 5


@pytest.mark.parametrize("flags, words", [
    (["--data", "empty"], "no readable pictures"), (["--data", "missing"], "does not exist"),
    (["--size", 100], "32, 64, 128, 256"), (["--iterations", 0], "from 1 to"),
    (["--batch-size", -4], "from 1 to"), (["--learning-rate", "nan"], "from 1e-12"),
    (["--seed", 2 ** 70], "from 0 to"), (["--out", ""], "path is empty"), (["--out", "full"], "not empty"),
    (["--out", "full/file/run"], "Not a directory"), (["--resume", "full"], "not a run folder"),
    (["--preset", "article", "--batch-size", 60000], "GB of memory"), (["--device", "gpu"], "no NVIDIA GPU"),
])
def test_mistakes_get_one_line_and_leave_no_run(flags, words):
    os.mkdir("empty")
    os.mkdir("full")
    Path("full/file").touch()
    assert words in refused(TRAIN, *flags)
    assert sorted(map(str, Path().rglob("*"))) == ["empty", "full", "full/file"]


def test_a_batch_past_the_memory_limit_gets_one_line():
    assert "memory" in refused(TRAIN, "--batch-size", 1000, "--iterations", 1,
                               limits={resource.RLIMIT_DATA: 2 ** 30})


def test_a_read_only_folder_gets_one_line():
    os.mkdir("locked", 0o555)
    assert "Permission denied" in refused(TRAIN, *TINY, "--out", "locked", prefix=AS_ANYONE)


@pytest.mark.parametrize("module, flags, words", [
    (TRAIN, ["--size", 64], "cannot change"), (TRAIN, ["--iterations", 10], "has reached iteration 60"),
    ("gradient_penalty", [], "is a run of dcgan"), ("classify.train", [], "is a run of dcgan")])
def test_resuming_as_something_else_is_refused(gan_run, module, flags, words):
    folder = copy_of(gan_run)
    before = contents(folder)
    assert words in refused(module, "--resume", folder, *flags)
    assert contents(folder) == before


def test_a_newer_format_is_refused(gan_run):
    settings = copy_of(gan_run) / "settings.json"
    settings.write_text(settings.read_text().replace('"format": ', '"format": 9'))
    assert "newer release" in refused(TRAIN, "--resume", settings.parent)


@pytest.mark.parametrize("module, flags, words", [
    (TRAIN, ["--data", "huge.txt"], "limit is 200 MB"), (TRAIN, ["--batch-size", 65537], "to 65536"),
    ("scraping", ["--photos", ".", "--out", "a", "--count", 100_001], "to 100000"),
    ("dcgan.generate", [".", "--count", 1_000_001], "to 1000000"),
    ("inception_score", [".", "--count", 200_001], "to 200000"),
    ("inception_score", ["many.npy", "--real", "many.npy"], "4 to 50000")])
def test_the_stated_limits_are_refused_at_once(module, flags, words):
    with open("huge.txt", "wb") as sparse:
        sparse.truncate(200 * 10 ** 6 + 1)
    np.save("many.npy", np.zeros((50_001, 1, 1, 3), np.uint8))
    assert words in refused(module, *flags)
