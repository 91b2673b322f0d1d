"""Wrote 1.0.0.tar.xz, and runs only on that release: `PYTHONPATH=CHECKOUT python write.py PORT_PYTHON`.

The files come from the release's own commands. Its presets are narrowed first, to keep them small.
"""
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from tests.helpers import portrait, save

NARROWED = """
import pathlib, runpy, sys
from dataclasses import replace
from dcgan import settings
resolve = settings.resolve
settings.resolve = lambda *given: replace(resolve(*given), size=16, G_width=1, D_width=2, batch_size=2)
pathlib.Path.absolute = lambda path: path
if sys.argv[1] == "reference.export":
    import cntk_common.preflight, reference.recorder
    reference.recorder.OPTIMISER_STEPS = (1, 2, 3, 10)
runpy.run_module(sys.argv.pop(1), run_name="__main__")
"""
PORT = "reference.pytorch.train"
RUNS = {
    "article": ["dcgan_training", "--preset", "article", "--iterations", 2],
    "stable": ["dcgan_training", "--preset", "stable", "--iterations", 2],
    "gradient_penalty": ["gradient_penalty", "--critic-steps", 2, "--iterations", 2],
    "port": [PORT, "--preset", "article", "--iterations", 2],
    "port_gradient_penalty": [PORT, "--trainer", "gradient_penalty", "--iterations", 2],
    "lenet": ["classify.train", "--preset", "lenet-dropout", "--epochs", 1],
}


def call(folder, module, *words):
    python = sys.argv[1] if module == PORT else sys.executable
    subprocess.run([python, "-c", NARROWED, module, *map(str, words)], cwd=str(folder), check=True)


def write(folder):
    for number in range(8):
        dots = np.random.RandomState(number).randint(256, size=(3, 3, 3), dtype=np.uint8)
        save(folder / f"pets/{('cat', 'dog')[number % 2]}.{number // 2}.png", dots)
    for name, (module, *flags) in RUNS.items():
        call(folder, module, *flags, "--data", "pets", "--out", name)
        shutil.rmtree(str(folder / name / "tensorboard"), ignore_errors=True)  # named after the machine
        for picture in [*folder.glob(f"{name}/*.png"), *folder.glob(f"{name}/*.gif")]:
            picture.unlink()
        # What the release itself computes when the run goes on.
        shutil.copytree(str(folder / name), str(folder / "longer"))
        call(folder, module, "--resume", "longer", flags[-2], flags[-1] + 2)
        history, = (path for path in folder.glob("longer/*.csv") if path.name != "split.csv")
        history.rename(folder / f"{name}-continued.csv")
        shutil.rmtree(str(folder / "longer"))
    call(folder, "reference.export", "--out", "fixture")
    (folder / "photos").mkdir()
    Image.fromarray(portrait(0)).save(str(folder / "photos/first.jpg"))
    call(folder, "scraping", "--photos", "photos", "--out", "scraped")


def without_owner(entry):
    entry.uname = entry.gname = ""
    return entry


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, tarfile.open("1.0.0.tar.xz", "w:xz") as archive:
        write(Path(scratch))
        archive.add(scratch, ".", filter=without_owner)
