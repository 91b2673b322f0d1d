"""Labelled data sets as people have them."""
import collections
import itertools
import json
import os
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, strategies
from PIL import Image

from classify import kaggle, layout, selection
from classify.classifier import Classifier
from classify.dataset import Dataset
from classify.settings import PRESETS
from classify.state import State
from classify.trainer import end_epoch
from cntk_common import layers
from support import tables
from support.errors import UserError
from support.pictures import images
from tests.helpers import animals, picture, picture_folder, refused, run, save


def lay_out(*names):
    """A name that ends in a slash gets five pictures. All pictures differ."""
    seeds = itertools.count()
    for name in names:
        for path in [f"{name}{number}.png" for number in range(5)] if name.endswith("/") else [name]:
            Path("data", path).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(picture(next(seeds))).save(f"data/{path}", "PNG")
    return Path("data")


def counted(folder, **options):
    counts = collections.Counter((each.part, each.label) for each in layout.read(folder, **options).examples)
    return " ".join(f"{part[:5]}:{label}:{count}" for (part, label), count in counts.items())


def dataset(preset="default", **changes):
    return Dataset(replace(PRESETS[preset], data="data", **changes))


def names(data, rows):
    return {str(data.paths[row].relative_to("data")) for row in rows}


BOTH = "train:cats:5 train:dogs:5 test:cats:5 test:dogs:5"


@pytest.mark.parametrize("files, expected", [
    ("training_set/cats/ training_set/dogs/ test_set/cats/ test_set/dogs/", BOTH),
    ("zip/seg_train/seg_train/cats/ zip/seg_train/seg_train/dogs/ zip/seg_test/seg_test/cats/ "
     "zip/seg_test/seg_test/dogs/ zip/seg_pred/seg_pred/ readme.txt", BOTH),
    ("PetsTrain/cats/ PetsTrain/dogs/ PetsTest/Cat/ PetsTest/Dog/", BOTH),
    ("cats/train/ cats/test/ dogs/train/ dogs/test/", BOTH),
    ("train_cats/ train_dogs/ test_cats/ test_dogs/", BOTH),
    ("pets/cats/ pets/dogs/ test/cats/ test/dogs/", BOTH),
    ("cats/ dogs/ test/", "train:cats:5 train:dogs:5"),
    ("cats/ dogs/ test1/dog.1.png annotations/1.xml", "train:cats:5 train:dogs:5 test:dogs:1"),
    ("train/a/ train/b/ Valid/a/ test/", "train:a:5 train:b:5 valid:a:5"),
    ("train/train/cat.0.png train/train/dog.0.png test1/test1/", "train:cat:1 train:dog:1"),
    ("cat.0.png dog.0.png test/", "train:cat:1 train:dog:1"),
    ("bus/ test_tube/ train/", "train:bus:5 train:test_tube:5 train:train:5"),
    ("cats/manx/ cats/rex/ dogs/pug/ dogs/collie/", "train:cats:10 train:dogs:10"),
    ("10/ 9/ 2/", "train:2:5 train:9:5 train:10:5"),
])
def test_parts_and_classes_are_told_apart(files, expected):
    assert counted(lay_out(*files.split())) == expected


@pytest.mark.parametrize("files, words", [
    ("lernen/cats/ lernen/dogs/ pruefen/cats/ pruefen/dogs/", "do not say which to train on"),
    ("train/cats/ train/dogs/ extra/cats/ extra/dogs/", "do not say which to train on"),
    ("cats/ dogs/ train/cats/ train/dogs/", "both classes and train"),
    ("train/ test/", "two classes or more")])
def test_an_ambiguous_layout_is_named_and_can_be_settled(files, words):
    folder = lay_out(*files.split())
    with pytest.raises(UserError, match=words):
        layout.read(folder)
    assert layout.read(folder, folders_are_classes=True).classes == sorted(os.listdir("data"))


def test_given_parts_are_used_whole_and_nothing_leaks_between_them():
    lay_out("train/a/", "train/b/", "val/a/", "val/b/", "test/a/", "test/b/")
    shutil.copy("data/test/a/0.png", "data/train/a/copy.png")
    save(Path("data/train/b/mirror.png"), images.read(Path("data/val/b/0.png"))[:, ::-1])
    data = dataset()
    for part, rows in {"train": data.training, "val": data.validation, "test": data.test}.items():
        assert names(data, rows) == {f"{part}/{name}/{number}.png" for name in "ab" for number in range(5)}


def test_the_test_part_is_reported_once_and_evaluate_agrees():
    for part, each in (("training_set", 9), ("test_set", 3)):
        animals(Path("data", part), each, "{name}s/{number}.png")
    for path in Path("data/test_set").rglob("*.png"):
        save(path, images.read(path)[::-1])
    os.rename("data/test_set/dogs/0.png", "data/test_set/cats/really_a_dog.png")
    said = run("classify.train", "--data", "data", "--preset", "lenet-4000", "--batch-size", 5,
               "--learning-rate", 0.003, "--epochs", 8, "--out", "run")
    assert "14 pictures to train and 4 to validate and 6 to test, of cats, dogs" in said.err
    assert said.out.count("Test, best model: accuracy 83.33% on 6") == 1 and "cats: 75.00% of 4" in said.out
    for folder in ("data", "data/test_set"):
        assert json.loads(run("classify.evaluate", "run", folder, "--json").out) == {
            "accuracy": 5 / 6, "balanced_accuracy": 0.875, "per_class": {"cats": 0.75, "dogs": 1},
            "classes": ["cats", "dogs"], "confusion": [[3, 1], [0, 2]]}
    assert "dogs: 100.00% of 2" in run("classify.evaluate", "run", "data/test_set/dogs").out
    assert "use classify.predict" in refused("classify.evaluate", "run", picture_folder(Path("loose"), 2))


def test_a_rare_class_weighs_as_much_as_a_common_one():
    lay_out(*(f"cat.{number}.png" for number in range(25)), *(f"dog.{number}.png" for number in range(5)))
    data = dataset("lenet-4000", count=None)
    classifier = Classifier(data.settings, data, None)
    always_cat = {**layers.get_weights(classifier.network),
                  "out.weight": np.zeros((10, 2)), "out.bias": [2, 0]}
    layers.set_weights(classifier.network, always_cat)
    even_loss = np.mean(np.logaddexp(2, 0) - [2, 0])
    row = end_epoch(classifier, State(1e-3), 1)
    assert (row["validation_accuracy"], row["validation_loss"]) == pytest.approx((0.5, even_loss))
    handicapped = np.array([2, np.log(4 / 20) / 2])
    loss = classifier.learn(classifier.inputs(data.training, 0), 0)["loss"]
    assert loss == pytest.approx(np.mean(np.logaddexp(*handicapped) - handicapped))


def test_equal_pictures_with_two_labels_are_dropped_by_every_command(capsys):
    folder = lay_out("cat/", "dog/")
    save(folder / "cat/00.bmp", images.read(folder / "dog/4.png"))
    both = {"cat/00.bmp", "dog/4.png"}
    assert not both & names(dataset("lenet-4000", count=4), range(4))  # which never comes as far as dog/4
    said = capsys.readouterr().err
    assert "00.bmp is the same picture as data/dog/4.png" in said and "leaving out 5 of the 9" in said
    *findings, summary = run("classify.clean", folder).out.splitlines()
    assert {line.split("\t")[0][5:] for line in findings} == both and "9 good" in summary
    run("classify.prepare", folder, "--count", 8, "--out", "out")
    origins = tables.read_csv(Path("out/origins.csv"))
    assert len(origins) == 8 and not both & {origin[5:] for origin in origins.origin}
    assert all(Path("out", copy).read_bytes() == Path(origin).read_bytes() for copy, origin in origins.values)


@pytest.mark.parametrize("preset, seed", [("default", 0), ("default", 1), ("lenet-4000", 0)])
def test_a_picture_and_its_mirror_stay_on_one_side(preset, seed):
    for path in list(lay_out("cat/", "dog/").rglob("*.png")):
        save(path.with_name(f"z{path.stem}.jpg"), images.read(path)[:, ::-1], quality=95, subsampling=0)
    data = dataset(preset, seed=seed)
    training, validation = ({re.sub(r"z|\..*", "", name) for name in names(data, rows)}
                            for rows in (data.training, data.validation))
    assert (len(data.training), len(data.validation)) == (16, 4) and not training & validation


@given(strategies.lists(strategies.tuples(strategies.integers(0, 2), strategies.integers(0, 25)), min_size=1))
def test_no_split_parts_a_group(pictures):
    by_class = [[place for place, (label, _) in enumerate(pictures) if label == n] for n in range(3)]
    groups = {place: group for place, (_, group) in enumerate(pictures)}
    validating = selection.split(by_class, groups)
    assert not {groups[p] for p in validating} & {groups[p] for p in groups if p not in validating}
    alone = selection.split(by_class, {place: place for place in groups})
    assert alone == {place for places in by_class for place in places[max(1, int(0.8 * len(places))):]}


@pytest.mark.parametrize("classes, labels", [
    (["0", "1", "10", "11", "2"], [0, 1, 10, 11, 2]), (["Dogs", "cats"], [1, 0]),
    (["007", "x"], ["007", "x"])])
def test_kaggle_gets_the_classes_own_labels(classes, labels):
    assert kaggle.labels(classes) == labels
