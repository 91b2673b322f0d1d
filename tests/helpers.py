"""Running commands as users do, and making pictures to run them on."""
import itertools
import os
import resource
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from cntk_common import layers, models
from dcgan.data import BUILT_IN_FACES
from support.pictures import images, sheets

ROOT = Path(__file__).resolve().parent.parent
PEERS = ROOT / ".envs/peers/bin/python"  # built by `make test`
SET_BY_LOADING_CNTK = {"MKL_DEBUG_CPU_TYPE", "KMP_BLOCKTIME", "LD_LIBRARY_PATH"}
MEMORY_CAP = 4 * 2 ** 30
AS_ANYONE = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
TINY = ["--size", 32, "--batch-size", 4]


def start(module, *arguments, python=sys.executable, prefix=(), env=None, limits=None, **options):
    def limit():
        for kind, value in {resource.RLIMIT_DATA: MEMORY_CAP, **(limits or {})}.items():
            resource.setrlimit(kind, (value, value))

    target = [ROOT / module] if module.endswith(".py") else ["-m", module]
    command = [word if isinstance(word, bytes) else str(word)
               for word in (*prefix, python, *target, *arguments)]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    own = {name: value for name, value in os.environ.items() if name not in SET_BY_LOADING_CNTK}
    environment = {**own, "PYTHONPATH": str(ROOT), "CUDA_VISIBLE_DEVICES": "", **(env or {})}
    return subprocess.Popen(command, env=environment, preexec_fn=limit, encoding="utf-8",
                            errors="surrogateescape", **options)


def finish(process, status=0):
    try:
        process.out, process.err = process.communicate(timeout=600)
    finally:
        process.kill()
    assert process.returncode == status, process.err
    return process


def run(module, *arguments, status=0, **options):
    return finish(start(module, *arguments, **options), status)


def refused(module, *arguments, **options):
    """The one line with which a command turns a mistake down."""
    error = run(module, *arguments, status=2, **options).err
    assert "Traceback" not in error and "CALL STACK" not in error and error.count("error: ") == 1, error
    assert error.splitlines()[-1].startswith("error: "), error
    return error.splitlines()[-1]


def peer(module, *arguments, **options):
    return run(module, *arguments, python=PEERS, **options)


def wait_until(condition, process):
    deadline = time.monotonic() + 120
    while not condition():
        assert process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.005)


def row_count(csv):
    return csv.read_bytes().count(b"\n") - 1 if csv.exists() else 0


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def saved_weights(path):
    return layers.get_weights(models.load(path, "")[0])


def assert_same_model(a, b):
    np.testing.assert_equal(saved_weights(a), saved_weights(b))


def assert_close(actual, expected, share):
    """To a share of the tensor's scale."""
    assert np.shape(actual) == np.shape(expected)
    assert np.abs(actual - expected).max() <= share * np.abs(expected).max()


def picture(seed, width=48, height=40):
    """Smooth and colourful, and unlike that of any other seed."""
    coarse = np.random.RandomState(seed).randint(256, size=(8, 8, 3), dtype=np.uint8)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def tiles(sheet, side):
    """The pictures of a sheet, without the white between them."""
    starts = [range(sheets.GAP, length, side + sheets.GAP) for length in sheet.shape[:2]]
    corners = itertools.product(*starts)
    return np.array([sheet[top:top + side, left:left + side] for top, left in corners], float)


def portrait(number):
    """One of the built-in faces, with room around it."""
    face = images.read(BUILT_IN_FACES).reshape(-1, 112, 92, 3)[number]
    return np.pad(face, [(40, 40), (50, 50), (0, 0)], "edge")


def cat(seed):
    """A drawing that the cat cascade takes for a face."""
    drawing = 120 + picture(seed, 200, 200) // 16
    cv2.ellipse(drawing, (100, 128), (24, 24), 0, 0, 360, (215,) * 3, -1)  # the muzzle
    cv2.line(drawing, (100, 70), (100, 120), (175,) * 3, 14)
    cv2.fillPoly(drawing, [np.array([(92, 121), (108, 121), (100, 131)])], (70, 50, 50))
    for side in (-1, 1):
        eye = (100 + 21 * side, 96)
        cv2.ellipse(drawing, eye, (15, 14), 0, 0, 360, (180,) * 3, -1)
        cv2.ellipse(drawing, eye, (11, 8), -20 * side, 0, 360, (30, 40, 20), -1)
        cv2.line(drawing, (100, 133), (100 + 12 * side, 140), (90,) * 3, 2)
    return cv2.GaussianBlur(drawing, (0, 0), 2)


def save(path, array, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(array).save(str(path), **options)
    return path


def picture_folder(folder, count):
    for number in range(count):
        save(folder / f"{number}.png", picture(number))
    return folder


def animals(folder, each=10, layout="{name}.{number}.png", names=("cat", "dog")):
    """Each class has more of one colour, so that a little training tells them apart."""
    for index, name in enumerate(names):
        for number in range(each):
            array = picture(1000 * index + number, 240, 230) // 3
            array[..., index] += 150
            save(folder / layout.format(name=name, number=number), array)
    return folder
