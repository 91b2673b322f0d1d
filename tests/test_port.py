"""Training with the PyTorch port."""
import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from dcgan.generator import Generator
from support import files, tables
from support.pictures import images
from tests.helpers import PEERS, ROOT, TINY, peer, picture_folder, refused, row_count, run


def test_weights_survive_the_trip_to_the_port_and_back(gan_run):
    run("dcgan.generate", gan_run, "--npz", "there.npz")
    z = np.random.RandomState(0).randn(5, 100).astype("f")
    np.savez("z.npz", z=z)
    peer("tests.peers.oracles", "round_trip", "there.npz", "back.npz", "z.npz", "out.npz")
    original = Generator(gan_run)
    np.testing.assert_allclose(np.load("out.npz")["pictures"], original.model.eval(z), atol=1e-4)
    np.testing.assert_array_equal(Generator(Path("back.npz")).pictures(z), original.pictures(z))


@pytest.mark.parametrize("flags, stored", [
    (["--preset", "revised"], {"learning_rate": 1e-4, "clip": 32}),
    (["--preset", "stable"], {"average_half_life": 300}),
    (["--trainer", "gradient_penalty", "--critic-steps", 2, "--penalty-weight", 0],
     {"critic_steps": 2, "penalty_weight": 0})])
def test_the_port_trains_resumes_exactly_and_feeds_generate(flags, stored):
    peer("reference.pytorch.train", *TINY, *flags, "--iterations", 26, "--checkpoint-every", 23,
         "--out", "whole")
    assert stored.items() <= json.loads(Path("whole/settings.json").read_text())["settings"].items()
    assert len(os.listdir("whole/snapshots")) == 10 and os.listdir("whole/progress") == ["0000000025.png"]
    assert all(images.read(Path("whole", name)).std() > 5 for name in ("losses.png", "progress.gif"))
    other = "dcgan" if "--trainer" in flags else "gradient_penalty"
    for wrong, words in [(["--trainer", other], "cannot change"), (["--iterations", 2], "has reached")]:
        assert words in refused("reference.pytorch.train", "--resume", "whole", *wrong, python=PEERS)

    shutil.copytree("whole", "resumed")
    Path("resumed/checkpoint/0000000026.zip").write_bytes(b"damaged")
    peer("reference.pytorch.train", "--resume", "resumed")
    whole, resumed = (files.read_npz(Path(name, "dcgan_generator.npz")) for name in ("whole", "resumed"))
    np.testing.assert_equal(whole, resumed)
    table = tables.read_csv(Path("resumed/dcgan.csv"))
    assert list(table)[:3] == ["step", "G_loss", "D_loss"] and len(table["step"]) == 26
    run("dcgan.generate", "resumed", "--count", 2, "--out", "pictures")
    assert len(list(Path("pictures").iterdir())) == 2


@pytest.mark.parametrize("flags, words", [
    (["--critic-steps", 2], "--critic-steps means nothing"),
    (["--trainer", "gradient_penalty", "--preset", "revised"], "no preset")])
def test_the_port_refuses_flags_of_its_other_trainer(flags, words):
    assert words in refused("reference.pytorch.train", *flags, python=PEERS)


@pytest.mark.parametrize("module, flags", [
    ("dcgan_training.py", ["--preset", "article"]), ("dcgan_training.py", ["--preset", "stable"]),
    ("gradient_penalty", ["--critic-steps", 2])])
def test_from_one_seed_the_port_and_cntk_begin_together(module, flags):
    common = [*TINY, *flags, "--seed", 7, "--iterations", 3, "--learning-rate", 1e-5]
    run(module, *common, "--out", "cntk")
    peer("reference.pytorch.train", *common, "--trainer", module.replace("_training.py", ""), "--out", "port")
    losses = (tables.read_csv(Path(name, "dcgan.csv")).values for name in ("port", "cntk"))
    np.testing.assert_allclose(*losses, rtol=1e-3, atol=1e-4)
    pictures = (images.read(Path(name, "samples.png")).astype(int) for name in ("port", "cntk"))
    assert np.abs(np.subtract(*pictures)).mean() < 0.5


def test_the_ports_newer_libraries_read_the_formats_that_cntks_do():
    folder, ramp = Path("pictures"), np.tile(np.arange(0, 256, 4, dtype=np.uint8)[:, None], (64, 1, 3))
    folder.mkdir()
    images.write(folder / "ramp.png", ramp)
    images.read(folder / "ramp.png")  # registers HEIF and AVIF
    for kind in images.FORMATS:
        Image.fromarray(ramp).save(folder / f"ramp.{kind.lower()}", kind)
    Path("reader.py").write_text(
        "from pathlib import Path\nimport numpy as np\nfrom support.pictures import images\n"
        "np.savez('read.npz', **{path.name: images.read(path) for path in Path('pictures').iterdir()})")
    peer("reader")
    read = files.read_npz(Path("read.npz"))
    assert len(read) == len(images.FORMATS)
    for name, picture in read.items():
        np.testing.assert_allclose(picture, images.read(folder / name), atol=2, err_msg=name)


def test_the_port_is_built_for_the_python_that_the_project_names():
    version = (ROOT / ".python-version").read_text().strip()
    assert f"- python={version} " in (ROOT / "reference/pytorch/environment.yml").read_text()


def test_the_port_and_the_comparer_need_nothing_that_windows_or_macos_lack():
    Path("elsewhere.py").write_text(
        "import asyncio  # which PyTorch imports, and which has its own way on each system\n"
        "import os, runpy, signal, sys\nsys.modules['fcntl'] = None\n"
        "del os.sched_getaffinity, os.sched_setaffinity, os.pread, os.sysconf\n"
        "del signal.SIGHUP, signal.SIGUSR1\n"
        "runpy.run_module(sys.argv.pop(1), run_name='__main__')")
    peer("elsewhere", "reference.pytorch.train", *TINY, "--data", picture_folder(Path("pictures"), 3),
         "--iterations", 2, "--out", "run")
    assert row_count(Path("run/dcgan.csv")) == 2 and Path("run/losses.png").exists()
    shipped = ROOT / "reference/fixtures/dcgan"
    assert "tensors agree" in peer("elsewhere", "reference.compare", shipped, shipped).out


def test_the_port_takes_apples_gpu():
    Path("mac.py").write_text("import torch\nfrom reference.pytorch.device import device_for\n"
                              "torch.backends.mps.is_available = lambda: True\n"
                              "print(*map(device_for, ('auto', 'gpu', 'cpu')))")
    assert peer("mac").out.split() == ["mps", "mps", "cpu"]


def test_make_port_lets_uv_choose_the_build_for_the_card():
    said = subprocess.check_output(["make", "--dry-run", "--always-make", "port", "CONDA=conda"],
                                   cwd=str(ROOT))
    assert b"--torch-backend auto --requirements reference/pytorch/requirements.txt" in said
