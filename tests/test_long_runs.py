"""What a day-long run meets, for every trainer."""
import collections
import contextlib
import json
import os
import pty
import re
import shutil
import signal
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from support import files, locks, tables
from support.pictures import images
from support.runs import schedule
from tests.helpers import (PEERS, TINY, animals, assert_same_model, contents, finish, picture, picture_folder,
                           refused, row_count, run, save, saved_weights, start, wait_until)

Trainer = collections.namedtuple("Trainer", "module flags length history model python")
TRAINERS = {
    "dcgan": Trainer("dcgan_training.py", [*TINY, "--preset", "stable"], "--iterations", "dcgan.csv",
                     "dcgan_generator.model", sys.executable),
    "gp": Trainer("gradient_penalty", [*TINY, "--critic-steps", 1], "--iterations", "dcgan.csv",
                  "dcgan_generator.model", sys.executable),
    "classifier": Trainer("classify.train", ["--preset", "lenet-1000"], "--epochs", "classify.csv",
                          "latest.model", sys.executable),
    "port": Trainer("reference.pytorch.train", TINY, "--iterations", "dcgan.csv",
                    "dcgan_generator.npz", PEERS),
}


@pytest.fixture(scope="module", params=list(TRAINERS))
def finished(request, tmp_path_factory):
    trainer, folder = TRAINERS[request.param], tmp_path_factory.mktemp("finished")
    animals(folder / "data", each=3)
    run(trainer.module, *trainer.flags, "--data", folder / "data", trainer.length, 3, "--out", folder / "run",
        python=trainer.python)
    return trainer, folder


@pytest.fixture
def trainer(finished, own_folder_and_cache):
    """With a finished run of it in `run`, and a copy of its pictures in `data`."""
    for name in ("run", "data"):
        shutil.copytree(str(finished[1] / name), name)
    return finished[0]


def resume(trainer, *flags, call=run, **options):
    return call(trainer.module, "--resume", "run", *flags, python=trainer.python, **options)


def weights_in(path):
    found = files.read_npz(path) if path.suffix == ".npz" else saved_weights(path)
    return np.concatenate([found[name].ravel() for name in sorted(found) if name.endswith(".weight")])


def assert_same_weights(a, b):
    np.testing.assert_allclose(weights_in(a), weights_in(b), atol=1e-6)


def test_a_run_without_checkpoints_keeps_its_model_and_init_starts_from_it(trainer):
    shutil.rmtree("run/checkpoint")
    before = contents(Path("run"))
    assert "--init run" in resume(trainer, call=refused)
    os.remove("data/cat.0.png")
    run(trainer.module, "--init", "run", "--data", "data", "--learning-rate", 1e-9, trainer.length, 1,
        "--seed", 5, "--out", "next", python=trainer.python)
    assert contents(Path("run")) == before
    source = "best.model" if trainer.model == "latest.model" else trainer.model
    assert_same_weights(Path("next", trainer.model), Path("run", source))
    if source != "best.model":
        name = source.replace("generator", "discriminator")
        assert_same_weights(Path("next", name), Path("run", name))


def test_the_users_own_files_and_a_spreadsheets_csv_do_no_harm(trainer):
    history = Path("run", trainer.history)
    rows = history.read_bytes()
    history.write_text(rows.decode().replace(",", ";").replace(".", ",")[:-40], "utf-16")
    kept = {Path("run", name): b"mine" for name in ("checkpoint/4-best.zip", "checkpoint/9.zip",
                                                    "tensorboard/notes.txt", "progress/0000000001.png")}
    for path, content in kept.items():
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content)
    said = resume(trainer, trainer.length, 5, "--checkpoint-every", 1)
    assert "damaged" not in said.err and "without" not in said.err
    assert kept.items() <= contents(Path("run")).items()
    assert history.read_bytes().startswith(rows) and row_count(history) == 5


def test_an_edited_step_and_changed_pictures_are_named(trainer):
    os.rename("data/cat.0.png", "data/cat.7.png")
    save(Path("data/dog.1.png"), picture(77))
    message = resume(trainer, "--data", "data", call=refused)
    assert "1 gone (cat.0.png), 1 new (cat.7.png), 1 changed (dog.1.png)" in message and "--init" in message
    record = json.loads(Path("run/settings.json").read_text())
    record["settings"]["learning_rate"] *= 2
    Path("run/settings.json").write_text(json.dumps(record))
    assert re.search("says learning_rate .* --init run", resume(trainer, call=refused))


def test_a_run_outlives_its_figures_and_its_terminal_and_checkpoints_on_a_hangup(trainer):
    for name in ("losses.png", "curves.png"):  # in the way of the figure
        with contextlib.suppress(FileNotFoundError):
            os.remove(f"run/{name}")
        os.makedirs(f"run/{name}/inside")
    terminal, line = pty.openpty()
    job = resume(trainer, trainer.length, 10 ** 5, "--checkpoint-every", 4,
                 call=start, stdout=line, stderr=line)
    os.close(line)
    history, shown = Path("run", trainer.history), b""
    try:
        while b"Going on without a figure" not in shown:
            shown += os.read(terminal, 9999)
        os.close(terminal)
        shutil.rmtree("run/progress", ignore_errors=True)
        shutil.rmtree("run/tensorboard", ignore_errors=True)
        history.unlink()
        wait_until(lambda: row_count(history) > 12, job)
    finally:
        job.send_signal(signal.SIGHUP)
    assert job.wait() == 128 + signal.SIGHUP
    steps = tables.read_csv(history).iloc[:, 0].tolist()
    assert steps == list(range(1, int(max(Path("run/checkpoint").glob("*.zip")).stem) + 1))


def test_a_hangup_that_nohup_ignores_stays_ignored():
    job = start("dcgan_training.py", *TINY, "--iterations", 30, "--out", "run", prefix=["nohup"])
    wait_until(lambda: row_count(Path("run/dcgan.csv")) > 1, job)
    job.send_signal(signal.SIGHUP)
    assert "Done" in finish(job).out


def test_tensorboard_on_a_full_disk_raises_and_begins_anew_later():
    Path("full.py").write_text(
        "import resource, pandas\nfrom pathlib import Path\nfrom cntk_common.tensorboard import Board\n"
        "from support.runs.loop import _draw\n"
        "board, rows = Board(Path()), pandas.DataFrame({'step': range(500), 'G_loss': 1.0})\n"
        "board.show(rows[:1])\n"
        "for limit in (1000, 10 ** 9):\n"
        "    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, 10 ** 9))\n"
        "    _draw(lambda: board.show(rows))\n")
    said = run("full").err
    assert said.startswith("Going on without") and len(said.splitlines()) == 1
    log, = Path("tensorboard").iterdir()
    assert log.read_bytes().count(b"G_loss") == 500


@pytest.mark.parametrize("python", [sys.executable, PEERS])
@pytest.mark.parametrize("code", ["ENOSYS", "ENOLCK"])
def test_a_file_system_without_locks_is_mentioned_once(python, code):
    Path("lustre.py").write_text(
        "import errno, fcntl\nfrom pathlib import Path\n"
        f"def flock(*_):\n    raise OSError(errno.{code}, 'no locks')\n"
        "fcntl.flock = flock\nfrom support import locks\n"
        "for name in 'ab':\n    with locks.filling(Path(name)):\n        Path(name, 'file').touch()\n")
    assert run("lustre", python=python).err.count("has no locks") == 1 and os.listdir("b") == ["file"]


def test_two_commands_never_fill_one_folder(gan_run, lenet_run, pets):
    with locks.filling(Path("out")):
        assert "another process" in refused("dcgan.generate", gan_run, "--out", "out")
        assert "another process" in refused("classify.predict", lenet_run, pets, "--out", "out")
        assert "another process" in refused("classify.prepare", pets, "--count", 2, "--out", "out")


def test_ten_snapshots_are_kept_and_each_can_be_scored_or_started_from(gan_run, weights):
    paths = sorted((gan_run / "snapshots").iterdir())
    assert [int(path.stem) for path in paths] == list(range(6, 61, 6))
    assert_same_model(paths[-1], gan_run / "dcgan_generator.model")
    run("dcgan_training.py", "--init", paths[0], "--iterations", 2, "--learning-rate", 1e-9, "--out", "next")
    assert_same_weights(Path("next/dcgan_generator.model"), paths[0])
    assert "add --size 32" in refused("dcgan_training.py", "--init", shutil.copy(str(paths[0]), "bare.model"))

    flags = ["--count", 4, "--splits", 1, "--real", picture_folder(Path("real"), 4), "--json",
             "--weights", weights["inception"]]
    shutil.copy(str(paths[-1]), "next/snapshots")
    *_, last = json.loads(run("inception_score", "next", "--snapshots", *flags).out)
    assert last == {"step": 60, **json.loads(run("inception_score", gan_run, *flags).out)}
    table = tables.read_csv(Path("snapshots-001.csv"))
    assert table.step.tolist() == [1, 2, 60] and table.kid[2] == pytest.approx(last["kid"], abs=1e-6)
    assert images.read(Path("snapshots-001.png")).std() > 5


@pytest.mark.parametrize("size, step_seconds, write_seconds, shortest", [
    (1e6, 0.1, 0.5, 175), (3e8, 1.5, 4, 590), (3e8, 70, 30, 500), (1e6, 1, 9, 440)])
def test_checkpoints_are_spaced_by_their_cost_and_never_ten_minutes_apart(monkeypatch, size, step_seconds,
                                                                          write_seconds, shortest):
    clock, written = mock.Mock(now=0.0), []
    monkeypatch.setattr(schedule, "time", mock.Mock(monotonic=lambda: clock.now))
    plan = schedule.Schedule(None)
    while len(written) < 5:
        clock.now += step_seconds
        if plan.is_due(1):
            clock.now += write_seconds
            plan.written(size)
            written.append(clock.now)
    assert shortest <= np.diff(written).min() and np.diff(written).max() <= min(600, shortest + 100)
