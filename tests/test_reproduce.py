"""The command behind the manual's results, on a plan of a few iterations."""
import json
import re
import signal
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

from classify.settings import TRAINING_SHARE
from dcgan import recipes
from inception_score import metrics
from inception_score.features import Activations
from inception_score.weights import WEIGHTS
from reproduce import cifar, course, data, page, plan
from reproduce.work import Work
from support import files, tables
from support.pictures import images, maps, sheets
from tests.helpers import (TINY, animals, cat, contents, finish, picture, refused, row_count, run, save,
                           start, wait_until)

# The real command, with a plan that takes seconds. LENGTH and RATE stand for later changes to it.
SMALL = """
import os
import reproduce.__main__
from dcgan.recipes import PRESETS
from reproduce import data, plan, work
work.SAMPLES, data.TRAINING, data.PETS_EACH = 10, 10, 30
work.ENLARGED, plan.Part.was_tuned = "cats-stable", True
length, rate = int(os.environ.get("LENGTH", 2)), float(os.environ.get("RATE", 1e-4))
penalty = plan.gradient_penalty(size=32, batch_size=2, iterations=length, learning_rate=rate)
plan.PARTS.clear()
snapshots = work.Work.snapshots
work.Work.snapshots = lambda self, name: snapshots(self, name)[4::5]
plan.PARTS.update({
    "cats-stable": plan.dcgan("cats", "stable", 1, iterations=25)._replace(course="cats"),
    "lenet-1000": plan.Part("classifiers", "", "pets", 2, plan.classify("lenet-1000", epochs=2)),
    "penalty": plan.Part("penalty", "10", None, 3, penalty),
    "broken": plan.Part("penalty", "0", None, 4, plan.gradient_penalty(batch_size=60000)),
    "faces-real": plan.Part("gans", "training set", "faces", 5)})
reproduce.__main__.main()
"""
COMMAND = ["small", "--out", "work"]


@pytest.fixture(autouse=True)
def small_plan(own_folder_and_cache):
    Path("small.py").write_text(SMALL)


def test_it_forecasts_trains_and_ends_with_one_page(weights):
    (files.cache_folder("weights") / f"{WEIGHTS.name}-{WEIGHTS.sha256[:12]}").symlink_to(weights["inception"])
    animals(Path("train"), 31, "{name}.{number}.jpg")
    for number in range(31):
        save(Path(f"train/cat.{number}.jpg"), cat(number))
    said = run(*COMMAND, "--pets", "train", "--only", "cats-*", "lenet-1000", "--jobs", 2)
    assert said.err.index("About 2 minutes in all") < said.err.index("is finished")
    assert said.out == Path("work/results.md").read_text() and "penalty, broken, faces-real" in said.out

    seen, unseen = (set(maps.read(Path(f"work/cats-{part}.txt"))) for part in ("train", "unseen"))
    assert (len(seen), len(unseen)) == (20, 20) and not seen & unseen
    figures = json.loads(Path("work/results/cats-stable.json").read_text())["figures"]
    assert "| cats | stable, seed 0 | 64 | 25 |" in said.out and "2.61" in said.out
    for scores, real in zip([figures, figures["held_out"], figures["enlarged"]],
                            [(20, 64), (10, 64), (10, 256)]):
        assert (scores["protocol"]["real_count"], scores["protocol"]["real_size"]) == real
        assert f"| {scores['kid']:.4f} |" in said.out
    assert [each["step"] for each in figures["snapshots"]] == [13, 25]
    assert f"| 13 | {figures['snapshots'][0]['inception_score']:.2f} |" in said.out
    assert figures["snapshots"][-1]["kid"] == figures["kid"] != figures["snapshots"][0]["kid"]
    assert maps.read(Path("work/cats-unseen-half.txt")) == maps.read(Path("work/cats-unseen.txt"))[10:]
    final = tables.read_csv(Path("work/runs/lenet-1000/classify.csv")).validation_accuracy.iloc[-1]
    assert f"| `lenet-1000` | {final:.2%} | 63% |" in said.out
    assert not Path("work/pets/cat.0.jpg").exists() and Path("work/pets/cat.30.jpg").exists()
    for link in re.findall(r"\]\((.*?)\)", said.out):
        assert images.read(Path("work", link)).size

    before = contents(Path("work/runs"))
    assert run(*COMMAND, "--only", "cats-*", "lenet-1000").out == said.out  # with no --pets, too
    assert contents(Path("work/runs")) == before


def test_it_stops_and_goes_on():
    history = Path("work/runs/penalty/dcgan.csv")
    job = start(*COMMAND, "--only", "penalty", env={"LENGTH": "1000000"})
    wait_until(lambda: row_count(history) > 3, job)
    job.send_signal(signal.SIGINT)
    assert "again to go on" in finish(job, 130).err and "gradient norm" not in job.out
    done = row_count(history)
    said = run(*COMMAND, "--only", "penalty", env={"LENGTH": str(done + 2)})
    assert f"iterations {done} to {done + 2}" in Path("work/logs/penalty.log").read_text()
    assert f"| 10 | {tables.read_csv(history).gradient_norm[-20:].mean():.2f} |" in said.out
    sittings = json.loads(Path("work/results/penalty.json").read_text())["sittings"]
    assert len(sittings) == 2 and min(sittings) > 0.1


def test_a_long_run_is_shown_before_its_end():
    work, part = Work(Path("work")), plan.PARTS["large-article"]._replace(side=32)
    folder, steps = work.run("long"), range(1, 251)
    for step in range(10, 251, 10):
        frame = sheets.sheet([np.full((32, 32, 3), step - 2 * face, np.uint8) for face in range(4)] * 4)
        save(folder / f"progress/{step:010}.png", frame)
    save(folder / "samples.png", frame)
    save(folder / "progress/my favourite.png", frame)
    tables.write_csv(folder / "dcgan.csv", ["step", *course.LOSSES], ([step, step, 0.5] for step in steps))

    text = page.write(work, {"long": part})
    assert "after 250 iterations" in text and "Snapshot" not in text
    assert Path("work/article-256.csv").read_text() == "step,G_loss,D_loss\n100,50.5,0.5\n200,150.5,0.5\n"
    for link in re.findall(r"\]\((.*?)\)", text):
        assert images.read(Path("work", link)).size
    strip = course.strip(sorted(folder.glob("progress/0*")), 32)
    np.testing.assert_array_equal(strip[50:400:98, 50::100, 0], np.arange(10, 251, 30) - np.c_[0:8:2])


def test_a_failure_is_loud_and_holds_up_nothing_else():
    Path("train_dcgan_map.txt").write_text("not_the_demos.png\t0\n")  # which a trainer here would take
    said = run(*COMMAND, "--jobs", 1, status=2)
    assert "1 thread(s)" in Path("work/logs/penalty.log").read_text()
    assert "broken FAILED" in said.err and "GB of memory" in said.err and "need --faces" in said.err
    assert said.err.splitlines()[-1].startswith("error: broken failed") and "| 10 |" in said.out


def test_a_result_of_another_recipe_or_length_is_never_shown():
    run(*COMMAND, "--only", "penalty")
    said = run(*COMMAND, "--only", "penalty", env={"RATE": "0.01"}, status=2)
    assert "another learning_rate" in said.err and "| 10 |" not in said.out
    run(*COMMAND, "--only", "penalty", "--threads", 2, env={"LENGTH": "3"})
    assert "2 thread(s)" in Path("work/logs/penalty.log").read_text()
    assert row_count(Path("work/runs/penalty/dcgan.csv")) == 3


@pytest.mark.parametrize("flags, words", [
    (["--only", "cats-stable"], "give --pets"), (["--only", "lenet"], "no part is called"),
    (["--only", "faces-real", "--faces", "absent"], "absent: No such file"),
    (["--only", "default", "--pets", "."], "cat.1.jpg is missing"),
    (["--only", "cifar", "--cifar", "small.py"], "is not CIFAR-10"), (["--out", "."], "not empty")])
def test_mistakes_get_one_line(flags, words):
    assert words in refused("reproduce", "--out", "work", *flags)


def test_a_dry_run_names_every_part_and_writes_nothing():
    said = run("reproduce", "--out", "work", "--faces", "a", "--pets", "b", "--cifar", "c", "--dry-run").err
    assert {line.split()[0] for line in said.splitlines()[:-1]} == set(plan.PARTS)
    assert not Path("work").exists()


@pytest.mark.parametrize("change", plan.ABLATIONS)
def test_an_ablation_differs_from_stable_in_its_own_settings(change):
    run(*plan.ablation(change).training.words, *TINY, "--iterations", 1, "--out", "run")
    used, stable = json.loads(Path("run/settings.json").read_text())["settings"], asdict(recipes.STABLE)
    differing = {name: value for name, value in used.items() if value != stable[name]}
    assert differing == {"size": 32, "batch_size": 4, "iterations": 1, **plan.ABLATIONS[change]}


def test_a_trial_never_sees_the_validation_pictures():
    preset, trial = (plan.PARTS[name].training.settings for name in ("alexnet", "alexnet-trial-0.05"))
    assert trial.count <= TRAINING_SHARE * preset.count
    assert not (preset.shuffled_split or trial.shuffled_split)


@pytest.mark.parametrize("accuracy, verdict", [(0.46, "-0.8"), (0.39, "-2.2, **short**"), (0.7, "+4.0")])
def test_two_standard_errors_under_the_article_is_short(accuracy, verdict):
    assert page.verdict(accuracy, article=0.5, pictures=100) == verdict


def test_a_copy_of_a_mirrored_training_picture_is_at_no_distance():
    original = picture(0, 64, 64) // 2
    for name, array in {"seen/0123456789ab-1.png": original,
                        "seen/0123456789ab-1-mirror.png": original[:, ::-1],
                        "new/0.png": original[:, ::-1], "new/1.png": original[:, ::-1] + 7,
                        "new/2.png": original[:, ::-1] + 30}.items():
        save(Path(name), array)
    found = json.loads(run("reproduce.copying", "new", "--data", "seen").out)
    assert found == pytest.approx({"to_training": 7, "least_to_training": 0, "variety": 0}, abs=1e-6)


def test_variety_is_one_less_the_correlation_with_the_most_alike_other():
    rows = np.random.RandomState(0).randn(9, 20)
    assert metrics.variety(rows) == pytest.approx(1 - np.median((np.corrcoef(rows) - 2 * np.eye(9)).max(1)))


def test_cifars_binary_form_is_read_as_rgb_pictures():
    pictures = np.random.RandomState(0).randint(256, size=(data.CIFAR_COUNT + 1, 32, 32, 3), dtype=np.uint8)
    Path("batch.bin").write_bytes(b"".join(b"\7" + each.transpose(2, 0, 1).tobytes() for each in pictures))
    data.prepare("cifar", Path("batch.bin"), Path(), None)
    np.testing.assert_array_equal(np.load("cifar.npz")["images"], pictures[:-1])


def test_the_cifar_table_takes_the_rows_that_it_names():
    features = np.random.RandomState(0).randn(1000, 3)
    classes = np.concatenate([np.arange(1000) % 2, 2 + np.arange(3000) % 6])
    found = Activations(np.concatenate([features, features + 2] * 2), 1000.0 * np.eye(8)[classes])
    Path("work").mkdir()
    finished = page.Finished("cifar", plan.PARTS["cifar"], cifar.figures(found))
    table = "\n".join(page._cifar(Work(Path("work")), [finished]))
    assert "one split | 2.0000 | 9.0634 |" in table and "one split | 8.0000 |" in table
    assert "the next | 12.000 | 44.669 |" in table and "| 2,000 | 0 |" in table
