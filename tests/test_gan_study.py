"""The command behind docs/results.md, on a study of a few iterations."""
import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

from benchmarks import gan_study, study_data, study_plan
from cntk_common import files, images, listing
from dcgan.settings import PRESETS
from inception_score.network import WEIGHTS
from tests.helpers import ROOT, TINY, contents, picture, refused, row_count, run, save


def test_the_study_goes_on_where_it_stopped(weights, monkeypatch):
    (files.cache_folder("weights") / f"{WEIGHTS.name}-{WEIGHTS.sha256[:12]}").symlink_to(weights["inception"])
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setattr(gan_study, "SAMPLES", 10)
    work = Path("study").absolute()
    for number in range(study_data.TRAINING + 10):
        save(Path(f"pets/cat.{number}.png"), picture(number))
    study_data.prepare("cats", Path("pets"), work)
    seen, unseen = (set(listing.training_files(work / f"cats-{part}.txt")) for part in ("train", "unseen"))
    assert (len(seen), len(unseen)) == (612, 10) and not seen & unseen

    experiments = {"begun": study_plan.dcgan("cats", "stable", 3),
                   "later": study_plan.dcgan("cats", "quick", 3)}
    run(*experiments["begun"].command, "--data", work / "cats-train.txt", "--iterations", 1,
        "--out", work / "runs/begun")
    study = gan_study.Study(work)
    study.complete("begun", experiments["begun"])
    assert row_count(work / "runs/begun/dcgan.csv") == 3
    before = contents(work)
    study.complete("begun", experiments["begun"])
    assert contents(work) == before

    _, _, row = study.report(experiments).splitlines()
    kid = json.loads((work / "scores/begun-3.json").read_text())["kid"]
    assert row.startswith("| cats | stable, seed 0 | 3 |") and f"| {kid:.4f} |" in row
    assert images.read(work / "cats.png").shape[1] > 4 * study_plan.SIDE


def test_the_study_says_which_data_it_lacks():
    assert "give --cats" in refused("benchmarks.gan_study", "--out", "study", "--only", "cats-quick")


def test_a_failed_scrape_ends_the_study_without_a_traceback():
    error = run("benchmarks.gan_study", "--out", "study", "--faces", "absent", "--only", "faces-real",
                status=2).err
    assert "absent" in error and "Traceback" not in error


def test_a_finished_run_without_scores_is_not_started_again(monkeypatch):
    calls = []
    monkeypatch.setattr(gan_study, "call", lambda *words: calls.append(words))
    study, name = gan_study.Study(Path()), "faces-article-256"
    for _ in range(2):
        study.complete(name, study_plan.EXPERIMENTS[name])
    assert len(calls) == 1
    assert "article" not in study.report(study_plan.EXPERIMENTS)


def test_a_run_that_was_made_longer_is_trained_and_scored_again(monkeypatch):
    calls = []
    monkeypatch.setattr(gan_study, "call", lambda module, *_: calls.append(module) or "{}")
    study, longer = gan_study.Study(Path()), study_plan.dcgan("cats", "quick", 5)
    study.complete("run", study_plan.dcgan("cats", "quick", 3))
    assert "quick" not in study.report({"run": longer})
    study.complete("run", longer)
    assert calls == ["dcgan_training", "inception_score"] * 2


@pytest.mark.parametrize("change", study_plan.ABLATIONS)
def test_an_ablation_differs_from_stable_in_its_one_setting(change):
    run(*study_plan.ablation(change).command, *TINY, "--iterations", 1, "--out", "run")
    used, stable = json.loads(Path("run/settings.json").read_text())["settings"], asdict(PRESETS["stable"])
    differing = {name: value for name, value in used.items() if value != stable[name]}
    assert differing == {"size": 32, "batch_size": 4, "iterations": 1, **study_plan.ABLATIONS[change]}


def test_copying_measures_the_distance_to_the_nearest_training_picture():
    for folder, levels in {"seen": (0, 100), "new": (100, 7, 130)}.items():
        for level in levels:
            save(Path(folder, f"{level}.png"), np.full((80, 80, 3), level, np.uint8))
    assert run("benchmarks.copying", "new", "--data", "seen").out == "median 7.0, least 0.0: new\n"
