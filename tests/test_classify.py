"""The classifier's commands."""
import csv
import os
import shutil
import signal
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from classify.classifier import Classifier
from classify.dataset import Dataset
from classify.settings import PRESETS
from classify.state import State
from classify.trainer import ClassifierTrainer, end_epoch
from cntk_common import layers, learners
from support import tables
from support.pictures import images
from tests.helpers import (animals, assert_same_model, contents, finish, picture, refused, row_count, run,
                           save, start, wait_until)


def rows(path):
    with open(str(path), encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def dataset(folder, preset="lenet-4000", **changes):
    return Dataset(replace(PRESETS[preset], data=str(folder), **changes))


def test_clean_reports_and_never_deletes():
    folder = animals(Path("pets"), each=2)
    save(folder / "bitmap.jpg", picture(5), format="BMP")
    save(folder / "copy.bmp", images.read(folder / "cat.0.png"))
    (folder / "empty.jpg").touch()
    (folder / "cut.png").write_bytes((folder / "dog.0.png").read_bytes()[:5000])
    before = contents(folder)
    *findings, summary = run("classify.clean", folder).out.splitlines()
    assert [line.split("\t")[0] for line in findings] == ["pets/copy.bmp", "pets/cut.png", "pets/empty.jpg"]
    assert "duplicate of pets/cat.0.png" in findings[0] and "truncated" in findings[1]
    assert "5 good, 2 unreadable, 1 duplicates" in summary and contents(folder) == before


def test_prepare_is_balanced_and_seeded_and_can_be_trained_on():
    folder = animals(Path("PetImages"), each=8, layout="{name}/{number}.png", names=("Cat", "Dog"))
    (folder / "Cat/99.jpg").touch()
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        run("classify.prepare", folder, "--count", 8, "--seed", seed, "--out", name)
    a, b, c = ({path.name: data for path, data in contents(Path(name)).items() if path.suffix != ".csv"}
               for name in "abc")
    assert a == b != c and set(a) == {f"{name}.{n}.png" for name in ("cat", "dog") for n in range(4)}
    assert set(a.values()) <= set(contents(folder).values()) and dataset("a").classes == ["cat", "dog"]
    assert "at most 16" in refused("classify.prepare", folder, "--count", 18, "--out", "d")
    assert "inside the data" in refused("classify.prepare", folder, "--count", 4, "--out", folder / "d")


def test_the_articles_split_is_the_first_80_percent_in_numeric_order(pets):
    data = dataset(pets, count=24)
    assert [data.paths[row].stem for row in data.validation] == [
        f"{name}.{number}" for name in ("cat", "dog") for number in (9, 10, 11)]


def test_the_default_split_is_seeded_stratified_and_free_of_duplicates(capsys):
    folder = animals(Path("zoo"), 10, "{name}/deep/{number}.png", ("ant", "Bee", "cow"))
    for number in range(10):
        shutil.copy(f"zoo/ant/deep/{number}.png", f"zoo/ant/copy{number}.png")
    save(folder / "stray.png", picture(0))
    first, again, other = (dataset(folder, "default", seed=seed) for seed in (0, 0, 1))
    assert first.classes == ["ant", "Bee", "cow"]
    assert np.bincount(first.labels[first.validation]).tolist() == [2] * 3
    assert first.validation.tolist() == again.validation.tolist() != other.validation.tolist()
    assert len({first.store[row].tobytes() for row in [*first.training, *first.validation]}) == 30
    assert "stray.png has no class" in capsys.readouterr().err


def test_an_epoch_has_every_picture_once_and_flips_as_often_as_asked(pets):
    data = dataset(pets, batch_size=5, horizontal_flip=1.0, vertical_flip=1.0)
    batches = [data.batch(step) for step in range(5, 10)]
    assert list(map(len, batches)) == [5, 5, 5, 5, 2]
    assert sorted(np.concatenate(batches)) == list(data.training)
    np.testing.assert_array_equal(data.augmented(batches[0], 0), data.plain(batches[0])[..., ::-1, ::-1])


def test_lenet_learns(lenet_run):
    table = tables.read_csv(lenet_run / "classify.csv")
    assert table["validation_accuracy"].max() == 1 and table["train_loss"].min() < 0.3
    assert all(images.read(lenet_run / f"{name}.png").std() > 5
               for name in ("curves", "confusion", "mistakes"))


def test_an_epochs_figures_weigh_each_picture_alike_in_a_short_last_batch(pets, monkeypatch):
    data = dataset(pets, batch_size=10)
    trainer = ClassifierTrainer(Classifier(data.settings, data, None))
    means = iter([{"loss": 1.0, "metric": 0.0}, {"loss": 2.0, "metric": 0.1}, {"loss": 7.0, "metric": 1.0}])
    monkeypatch.setattr(trainer.classifier, "learn", lambda *_: next(means))
    *_, row = (trainer.learn(trainer.prepare(step)) for step in (1, 2, 3))  # 10, 10 and 2 pictures
    assert (row["train_loss"], row["train_accuracy"]) == pytest.approx((44 / 22, 19 / 22))


def test_alexnet_is_augmented_like_lenet_and_takes_plain_sgd_steps():
    alexnet, lenet = PRESETS["alexnet"], PRESETS["lenet-augmented"]
    for name in ("horizontal_flip", "vertical_flip", "brightness"):
        assert getattr(alexnet, name) == getattr(lenet, name) > 0
    weights = layers.parameter(np.zeros(1), "w")
    learner = learners.sgd([weights], alexnet.learning_rate, alexnet.momentum)
    for _ in range(3):
        learner.update({weights: np.float32([30])}, 30)  # a mean gradient of 1
    assert weights.value == pytest.approx(-3 * alexnet.learning_rate)


def test_the_rate_falls_after_an_epoch_whose_validation_loss_did_not(pets):
    data = dataset(pets)
    classifier, state = Classifier(data.settings, data, None), State(5e-5, last_loss=99)
    rates = []
    for epoch in (1, 2, 3):  # with no training in between, only the first loss is lower
        end_epoch(classifier, state, epoch)
        rates.append(classifier.update.learner.learning_rate())
    np.testing.assert_allclose(rates, [5e-5, 4.5e-5, 4.05e-5])
    assert state.best_epoch == 1


@pytest.mark.parametrize("model", ["latest.model", "best.model"])
def test_predict_gives_the_loss_and_accuracy_that_training_reported(lenet_run, model):
    split = rows(lenet_run / "split.csv")
    truth = {row["path"]: row["label"] for row in split if row["part"] == "validation"}
    run("classify.predict", lenet_run / model, *truth, "--csv", "out.csv")
    right = np.array([row["label"] == truth[row["path"]] for row in rows("out.csv")])
    confidence = np.array([float(row["confidence"]) for row in rows("out.csv")])
    table = tables.read_csv(lenet_run / "classify.csv")
    best = np.lexsort([table["validation_loss"], -table["validation_accuracy"]])[0]
    epoch = best if model == "best.model" else -1
    assert right.mean() == pytest.approx(table["validation_accuracy"].iloc[epoch])
    loss = -np.log(np.where(right, confidence, 1 - confidence)).mean()
    assert loss == pytest.approx(table["validation_loss"].iloc[epoch], abs=1e-4)


@pytest.mark.parametrize("stop, status", [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_run_stopped_in_mid_epoch_ends_like_one_never_stopped(lenet_run, lenet_flags, stop, status):
    job = start("classify.train", *lenet_flags, "--epochs", 8, "--checkpoint-every", 7, "--out", "run")
    wait_until(lambda: row_count(Path("run/classify.csv")) >= 3, job)
    job.send_signal(stop)
    finish(job, status)
    if stop == signal.SIGINT:
        step = int(max(Path("run/checkpoint").glob("*.zip")).stem)
        assert f"Stopped after iteration {step}. To go on: python -m classify.train --resume run" in job.err
        assert Path("run/best.model").exists()
    run("classify.train", "--resume", "run")
    assert Path("run/classify.csv").read_bytes() == (lenet_run / "classify.csv").read_bytes()
    for name in ("best.model", "latest.model"):
        assert_same_model(Path("run", name), lenet_run / name)


def test_the_default_with_three_classes_under_any_locale(weights):
    names = ("=ant", "b$\\x$", os.fsdecode("猫".encode()))
    folder = animals(Path("zoo"), 5, "{name}/{number}.png", names)
    save(folder / names[0] / "tiny.png", picture(9, 12, 9) // 3 + np.uint8([150, 0, 0]))
    (folder / names[1] / "damaged.jpg").write_bytes(b"\xff\xd8\xff")
    said = run("classify.train", "--data", folder, "--weights", weights["resnet50"], "--out", "run",
               env={"LC_ALL": "C"})
    assert "damaged.jpg" in said.err and "Warning" not in said.err and "accuracy 100.00%" in said.out

    said = run("classify.predict", "run", folder, "--csv", "out.csv", "--out", "copies", env={"LC_ALL": "C"})
    assert [row["label"] for row in rows("out.csv")] == ["'=ant"] * 6 + ["b$\\x$"] * 5 + ["猫"] * 5
    assert len(os.listdir("copies")) == 16 and "zoo/猫/0.png\t猫\t" in said.out


def test_kaggles_submission(lenet_run, pets):
    os.mkdir("test1")
    for number, name in ((10, "cat.1.png"), (2, "dog.1.png")):
        shutil.copy(str(pets / name), f"test1/{number}.png")
    for _ in range(2):  # an earlier submission may be replaced
        run("classify.predict", lenet_run, "test1", "--kaggle", "submission.csv")
    assert Path("submission.csv").read_text() == "id,label\n2,1\n10,0\n"
    run("classify.predict", lenet_run, "--kaggle-probability", "redux.csv", "--csv", "all.csv", "test1")
    dog, cat = (float(row["confidence"]) for row in rows("all.csv"))
    redux = tables.read_csv(Path("redux.csv"))
    np.testing.assert_allclose(redux.values, [[2, dog], [10, 1 - cat]], atol=1e-6)
    assert "cat.0.png has none" in refused("classify.predict", lenet_run, pets, "--kaggle", "other.csv")


@pytest.mark.parametrize("names, words", [
    (["cat.0.png", "cat.1.png"], "two classes or more"), (["1.png", "2.png"], "has none"),
    (["Cat/0.png", "Cat/1.png", "Dog/"], "class Dog has 0"),
    (["cat.0.png", "cat.1.png", "dog.0.png"], "class dog has 1"),
])
def test_data_that_cannot_train_gets_one_line(names, words):
    for seed, name in enumerate(names):
        Path("data", name).mkdir() if name.endswith("/") else save(Path("data", name), picture(seed))
    assert words in refused("classify.train", "--data", "data", "--preset", "lenet-1000")
    assert not Path("runs").exists()


def test_other_mistakes_get_one_line(gan_run, lenet_run, pets):
    Path("notes.csv").write_text("mine")
    assert "exists already" in refused("classify.predict", lenet_run, pets, "--csv", "notes.csv")
    assert "not empty" in refused("classify.predict", lenet_run, pets, "--out", pets)
    assert "readable picture" in refused("classify.predict", lenet_run, "notes.csv")
    assert "not a classifier" in refused("classify.predict", gan_run / "dcgan_generator.model", pets)
    assert "GB of memory" in refused("classify.train", "--data", pets, "--preset", "alexnet",
                                     "--batch-size", 60000)
    assert Path("notes.csv").read_text() == "mine"
