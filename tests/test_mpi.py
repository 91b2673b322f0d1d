"""Two ranks on this machine."""
import os
import signal
import sys
from pathlib import Path

import numpy as np
import pytest

from support import tables
from tests.helpers import TINY, assert_close, assert_same_model, finish, row_count, run, start, wait_until

MPIEXEC = [Path(sys.prefix, "bin/mpiexec"), "-n", 2, "--allow-run-as-root", "--oversubscribe",
           "--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo"]
# Runs a trainer's real `main`, then has every rank save what it ended with.
SPY = """
import os, runpy, sys
import cntk_common.preflight, numpy
from cntk_common import learners
from support import ranks
open(f"pid{ranks.rank()}", "w").write(str(os.getpid()))
updates, original = [], learners.Update.__init__
learners.Update.__init__ = lambda self, *a, **k: (original(self, *a, **k), updates.append(self))[0]
try:
    runpy.run_module(sys.argv.pop(1), run_name="__main__")
finally:
    numpy.savez(f"rank{ranks.rank()}", **{p.name: p.value for u in updates for p in u.learner.parameters})
"""
WITHOUT_BATCH_NORM = "import dcgan.networks; dcgan.networks.batch_norm = lambda h, name: h\n"


@pytest.fixture(autouse=True)
def spies(own_folder_and_cache):
    Path("spy.py").write_text(SPY)
    Path("spy_without_batch_norm.py").write_text(WITHOUT_BATCH_NORM + SPY)


def weights(rank):
    return dict(np.load(f"rank{rank}.npz"))


@pytest.mark.parametrize("module", ["dcgan_training", "gradient_penalty"])
def test_two_ranks_match_one_process_on_the_same_global_batch(module):
    flags = [module, "--size", 32, "--batch-size", 5, "--iterations", 2]
    run("spy_without_batch_norm", *flags, "--out", "one")
    alone = weights(0)
    said = run("spy_without_batch_norm", *flags, "--out", "two", prefix=MPIEXEC)
    np.testing.assert_equal(weights(0), weights(1))
    for name, expected in alone.items():
        assert np.abs(weights(0)[name] - expected).mean() < 2e-6  # a step is 1e-4 or more
    for column in tables.read_csv(Path("one/dcgan.csv")):  # the penalty's too
        losses = (tables.read_csv(Path(name, "dcgan.csv"))[column].values for name in ("two", "one"))
        assert_close(*losses, 1e-3)
    assert said.out.count("Done") == 1 and [line[:6] for line in said.err.splitlines()] == ["Preset"]


def test_killing_one_rank_ends_the_job_and_it_resumes_exactly():
    flags = ["dcgan_training", *TINY, "--checkpoint-every", 10]
    run("spy", *flags, "--iterations", 40, "--out", "whole", prefix=MPIEXEC)
    job = start("spy", *flags, "--iterations", 40, "--out", "killed", prefix=MPIEXEC)
    wait_until(lambda: row_count(Path("killed/dcgan.csv")) > 12, job)
    os.kill(int(Path("pid1").read_text()), signal.SIGKILL)
    finish(job, 128 + signal.SIGKILL)
    run("spy", "dcgan_training", "--resume", "killed", prefix=MPIEXEC)
    np.testing.assert_equal(weights(0), weights(1))
    assert Path("killed/dcgan.csv").read_bytes() == Path("whole/dcgan.csv").read_bytes()
    assert_same_model(Path("killed/dcgan_generator.model"), Path("whole/dcgan_generator.model"))


def test_the_classifier_with_a_last_batch_of_one(lenet_flags):
    run("spy", "classify.train", *lenet_flags, "--batch-size", 7, "--epochs", 2, "--out", "run",
        prefix=MPIEXEC)
    run("spy", "classify.train", "--resume", "run", "--epochs", 4, prefix=MPIEXEC)
    np.testing.assert_equal(weights(0), weights(1))
    assert row_count(Path("run/classify.csv")) == 4


def test_rank_0_alone_validates_and_decides_the_rate(lenet_flags):
    Path("other_cpu.py").write_text(
        "import cntk_common.preflight\nfrom classify import trainer\nfrom support import ranks\n"
        "losses = iter([1, 2, 3] if ranks.is_writer() else [3, 2, 1])\n"
        "trainer.loss_and_accuracy = lambda *_: (next(losses), 0.5)\n" + SPY)
    run("other_cpu", "classify.train", *lenet_flags, "--epochs", 3, "--out", "run", prefix=MPIEXEC)
    np.testing.assert_equal(weights(0), weights(1))
    assert tables.read_csv(Path("run/classify.csv")).learning_rate.tolist() == [0.003, 0.003, 0.0027]


@pytest.mark.parametrize("to, number, status", [
    ("rank", signal.SIGTERM, 143), ("mpiexec", signal.SIGUSR1, 138), ("mpiexec", signal.SIGINT, 1)])
def test_a_stop_says_how_to_go_on(to, number, status):
    job = start("spy", "dcgan_training", *TINY, "--iterations", 10 ** 6, "--out", "run", prefix=MPIEXEC)
    wait_until(lambda: row_count(Path("run/dcgan.csv")) > 2, job)
    os.kill(job.pid if to == "mpiexec" else int(Path("pid1").read_text()), number)
    assert "To go on: mpiexec -n 2 python dcgan_training.py --resume run" in finish(job, status).err
    if status != 1:  # which is mpiexec's own, after it has killed the ranks
        assert int(max(Path("run/checkpoint").iterdir()).stem) == row_count(Path("run/dcgan.csv"))


def test_ranks_are_not_left_on_one_core_each():
    Path("cores.py").write_text("import os; from support import ranks\n"
                                "print(ranks.claim_cores(), len(os.sched_getaffinity(0)))")
    said = run("cores", prefix=[word for word in MPIEXEC if word != "--oversubscribe"]).out
    assert said.split() == ["2", str(len(os.sched_getaffinity(0)))] * 2
