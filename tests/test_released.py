"""What release 1.0.0 stored opens, and goes on as it would have there. released/write.py wrote it."""
import json
import os
import tarfile
from pathlib import Path

import numpy as np
import pytest

from classify.settings import PRESETS, from_record
from dcgan.generator import Generator
from support import tables
from support.pictures import listing
from tests.helpers import ROOT, contents, peer, picture, portrait, refused, run, save
from tests.mock_web import encoded


@pytest.fixture(autouse=True)
def released(own_folder_and_cache):
    with tarfile.open(str(ROOT / "tests/released/1.0.0.tar.xz")) as archive:
        archive.extractall()


def assert_goes_on_alike(name, history):
    actual, expected = tables.read_csv(Path(name, history)), tables.read_csv(Path(f"{name}-continued.csv"))
    assert list(actual) == list(expected)
    np.testing.assert_allclose(actual.values, expected.values, rtol=1e-3, atol=1e-6)  # CPUs round differently


def stored(name):
    return json.loads(Path(name, "settings.json").read_text())


@pytest.mark.parametrize("name, module, recipe, step", [
    ("article", "dcgan_training.py", "dcgan", 6.25e-6), ("stable", "dcgan_training.py", "stable", 5e-4),
    ("gradient_penalty", "gradient_penalty", "gradient_penalty", 1e-4),
    ("port", "reference.pytorch.train", "dcgan", 6.25e-6),
    ("port_gradient_penalty", "reference.pytorch.train", "gradient_penalty", 1e-4)])
def test_a_gan_generates_and_goes_on_with_the_step_that_it_began_with(name, module, recipe, step):
    assert Generator(Path(name)).pictures(np.ones((2, 100))).shape == (2, 16, 16, 3)
    call = peer if "port" in name else run
    for iterations in (3, 4):  # from the old formats, then from what they became
        call(module, "--resume", name, "--iterations", iterations)
    assert_goes_on_alike(name, "dcgan.csv")
    assert (stored(name)["recipe"], stored(name)["settings"]["learning_rate"]) == (recipe, step)


def test_the_ports_history_comes_back_from_its_checkpoint():
    Path("port/dcgan.csv").unlink()  # as after a kill between the first checkpoint and the CSV
    peer("reference.pytorch.train", "--resume", "port", "--iterations", 4)
    assert_goes_on_alike("port", "dcgan.csv")


def test_a_csv_that_a_spreadsheet_saved_is_taken_back_and_a_gap_is_named():
    history = Path("article/dcgan.csv")
    history.write_text(history.read_text().replace(",", ";").replace(".", ","), "utf-16")
    run("dcgan_training.py", "--resume", "article", "--iterations", 4)
    assert_goes_on_alike("article", "dcgan.csv")
    Path("stable/dcgan.csv").write_text("step,G_loss,D_loss\n1,0.7,1.4\n")
    assert "lacks 1 of its first 2 rows" in run("dcgan_training.py", "--resume", "stable").err


@pytest.mark.parametrize("name, module", [("article", "dcgan_training.py"), ("lenet", "classify.train")])
def test_an_edited_step_is_refused(name, module):
    record = stored(name)
    record["settings"]["learning_rate"] *= 2
    Path(name, "settings.json").write_text(json.dumps(record))
    assert "says learning_rate" in refused(module, "--resume", name)


def test_a_file_that_the_release_refused_does_not_end_its_run():
    Path("pets/unended.jpg").write_bytes(encoded(picture(0))[:-2])
    assert "pictures differ" in refused("dcgan_training.py", "--resume", "article", "--iterations", 3)
    for path in ("pets/unended.jpg", "pets"):  # as if it had always been there
        os.utime(path, (0, 0))
    assert "its 9 pictures, in place of 8" in run("dcgan_training.py", "--resume", "article").err


def test_a_classifier_predicts_and_goes_on():
    assert len(run("classify.predict", "lenet", "pets").out.splitlines()) == 8
    run("classify.train", "--resume", "lenet", "--epochs", 3)
    assert_goes_on_alike("lenet", "classify.csv")


def test_a_stored_alexnet_keeps_its_momentum():
    values = {**stored("lenet")["settings"], "network": "alexnet", "optimiser": "sgd"}
    assert from_record({"settings": values}).momentum == 0.9 != PRESETS["alexnet"].momentum


def test_a_fixture_is_replayed_and_compared():
    peer("reference.pytorch.replay", "fixture", "--out", "replayed")
    assert "All 68 tensors agree" in run("reference.compare", "fixture", "replayed").out


def test_a_scrapers_folder_takes_more_photos():
    before = contents(Path("scraped/faces"))
    save(Path("photos/second.png"), portrait(30))
    assert "2 of 2 pictures had one" in run("scraping", "--photos", "photos", "--out", "scraped").out
    assert before.items() < contents(Path("scraped/faces")).items()
    assert len(listing.training_files(Path("scraped"))) == 4
    assert len(Path("scraped/journal.jsonl").read_text().splitlines()) == 2
