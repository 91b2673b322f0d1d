"""Loading CNTK, choosing a device, and the Makefile."""
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from cntk_common import devices, engine
from cntk_common.devices import Gpu
from cntk_common.engine import runtime
from cntk_common.loading import native
from dcgan import cntk_trainer, recipes
from dcgan.generator import Generator
from reference import check_gpu
from support import cli, machine
from support.errors import UserError
from support.runs import checkpoints
from tests.helpers import PEERS, ROOT, TINY, peer, picture_folder, refused, run

PASCAL, TURING = Gpu("0", "GTX 1060", (6, 1)), Gpu("1", "RTX 2080", (7, 5))
AMPERE, FERMI = Gpu("2", "RTX 3070", (8, 6)), Gpu("3", "GTX 480", (2, 0))
AVX2 = {"avx2", "fma", "bmi1", "bmi2"}
AVX512 = AVX2 | {"avx512f", "avx512cd", "avx512bw", "avx512dq", "avx512vl"}


def python(code, **env):
    return subprocess.check_output([sys.executable, "-c", code], cwd=str(ROOT), env=env).decode().strip()


def test_the_pinned_versions_are_the_ones_loaded():
    assert runtime.cntk().__version__.strip() == "2.7"
    loaded = {Path(line.split()[-1]).name for line in Path("/proc/self/maps").read_text().splitlines()}
    assert {name for name in loaded if "cudnn" in name} == {"libcudnn.so.7.6.5"}
    assert any(name.startswith("libcudart.so.10.0") for name in loaded)


def test_trains_unactivated_in_an_empty_environment_without_noise():
    done = subprocess.run([sys.executable, str(ROOT / "dcgan_training.py"), *map(str, TINY),
                           "--iterations", "2", "--device", "cpu"], env={},
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert done.returncode == 0
    assert [line[:12] for line in done.stderr.splitlines()] == [b"Preset quick"]
    assert all(words in done.stdout for words in (b"dcgan-001/samples.png", b"--data", b"--preset article"))


def test_the_wrong_python_says_what_to_run():
    assert "conda activate cntk-dcgan" in refused("dcgan_training.py", python=PEERS)


@pytest.mark.parametrize("module", cli.CONSOLE_COMMANDS)
def test_help_has_an_example_and_does_not_load_cntk(module):
    shown = run(module, "--help", prefix=["env", "PYTHONVERBOSE=1"])
    assert "example:" in shown.out and "--version" in shown.out
    assert "import 'cntk'" not in shown.err and "import 'numpy'" in shown.err


def test_cntk_keeps_to_the_thread_count():
    code = ("from cntk_common.engine import C; from cntk_common.loading import native; C.relu;"
            "print(native.wheel_library('libiomp5.so').omp_get_max_threads())")
    assert python(code, OMP_NUM_THREADS="1") == "1"
    assert python(code) == str(machine.core_count())


@pytest.mark.parametrize("wish, gpus, chosen, note", [
    ("auto", [], None, ""), ("auto", [PASCAL], PASCAL, ""), ("auto", [TURING], TURING, ""),
    ("auto", [AMPERE], None, "RTX 3070 has compute capability 8.6"), ("auto", [FERMI], None, "2.0"),
    ("auto", [AMPERE, TURING], TURING, ""), ("gpu", [AMPERE], AMPERE, ""),
    ("gpu", [AMPERE, PASCAL], PASCAL, ""), ("auto", [PASCAL._replace(driver=9020)], None, "runs CUDA 9.2"),
])
def test_device_choice(wish, gpus, chosen, note):
    usable, said = devices.usable_gpus(wish, gpus)
    assert next(iter(usable), None) == chosen and note in said and bool(note) == bool(said)


def test_insisting_on_a_missing_gpu_is_refused():
    with pytest.raises(UserError, match="--device cpu"):
        devices.usable_gpus("gpu", [])


def made_up_cntk(monkeypatch, gpus):
    """A runtime on that inventory, whose CNTK only records what is asked of it."""
    cntk = mock.MagicMock()
    monkeypatch.setattr(os, "environ", dict(os.environ))
    monkeypatch.setattr(devices, "list_gpus", lambda: gpus)
    monkeypatch.setattr(native, "import_cntk", lambda: cntk)
    return engine.Runtime(), cntk


@pytest.mark.parametrize("rank, card, number", [(0, PASCAL, 0), (1, TURING, 1), (2, PASCAL, 0)])
def test_ranks_take_turns_at_the_usable_gpus_under_their_own_numbers(monkeypatch, rank, card, number):
    made_up, cntk = made_up_cntk(monkeypatch, [PASCAL, AMPERE, TURING])
    os.environ.update(OMPI_COMM_WORLD_SIZE="3", OMPI_COMM_WORLD_LOCAL_RANK=str(rank))
    made_up.configure("auto", plain=False)
    assert (made_up.gpu, made_up.path, os.environ["CUDA_VISIBLE_DEVICES"]) == (card, "gpu", "0,1")
    cntk.gpu.assert_called_once_with(number)
    cntk.cntk_py.force_deterministic_algorithms.assert_called_once_with()


def test_a_card_that_cuda_cannot_use_leaves_the_cpu(monkeypatch, capsys):
    made_up, cntk = made_up_cntk(monkeypatch, [PASCAL])
    cntk.NDArrayView.side_effect = RuntimeError("CUDA failure 46: all devices are busy\n\n[CALL STACK]")
    made_up.configure("auto", plain=False)
    assert made_up.path == "tuned" and "cannot use GTX 1060 (CUDA failure 46" in capsys.readouterr().err
    cntk.try_set_default_device.assert_called_once_with(cntk.cpu())
    with pytest.raises(UserError, match="busy.*--device cpu"):
        engine.Runtime().configure("gpu", plain=False)


def test_the_real_cntk_trains_on_the_cpu_when_a_listed_card_does_not_answer():
    Path("listed.py").write_text("import dcgan_training\nfrom cntk_common import devices\n"
                                 "devices.list_gpus = lambda: [devices.Gpu('none', 'GTX 1060', (6, 1))]\n"
                                 "dcgan_training.main()")
    assert "Using the CPU: CUDA 10 cannot use GTX 1060" in run("listed", *TINY, "--iterations", 1).err


def test_a_gpus_batch_is_not_charged_to_the_hosts_memory(monkeypatch):
    monkeypatch.setattr(machine, "memory_bytes", lambda: 2e9)
    settings = recipes.Dcgan(batch_size=64)
    with pytest.raises(UserError, match="GB of memory"):
        cntk_trainer._require_memory(settings)
    monkeypatch.setattr(runtime, "gpu", PASCAL)
    cntk_trainer._require_memory(settings)


@pytest.mark.parametrize("said, words", [
    ("cuDNN failure 2: CUDNN_STATUS_ALLOC_FAILED ; GPU=0", "out of memory"),
    ("CUBLAS failure 3: CUBLAS_STATUS_ALLOC_FAILED ; GPU=0", "out of memory"),
    ("CUDA failure 77: an illegal memory access was encountered ; GPU=0\n\n[CALL STACK]",
     "the GPU failed (CUDA failure 77: an illegal memory access was encountered); try --device cpu")])
def test_a_cards_failure_is_not_called_a_damaged_file(gan_run, monkeypatch, said, words):
    fail = mock.Mock(side_effect=RuntimeError(said))
    monkeypatch.setattr(runtime.cntk(), "load_model", fail)
    for load in (lambda: Generator(gan_run),
                 lambda: checkpoints.restore_newest(gan_run, mock.Mock(restore=fail))):
        with pytest.raises(RuntimeError) as error:
            load()
        assert cli.in_words(error.value).startswith(words)


@pytest.mark.parametrize("answer, printed", [
    ("RuntimeError('CUDA error: no kernel image is available')", "cpu False"), ("None", "cuda True")])
def test_the_port_takes_a_card_only_if_it_computes_and_then_deterministically(answer, printed):
    Path("card.py").write_text(
        "import torch\nfrom unittest import mock\nfrom reference.pytorch.device import device_for\n"
        "torch.cuda.is_available, torch.cuda.get_device_name = lambda: True, lambda: 'GTX 780'\n"
        f"with mock.patch('torch.ones', side_effect={answer}):\n    device = device_for('auto')\n"
        "print(device, torch.are_deterministic_algorithms_enabled())")
    said = peer("card")
    assert said.out.strip() == printed and ("cannot use GTX 780" in said.err) == ("cpu" in printed)


def test_the_check_of_a_card_covers_every_trainer_and_can_fail(weights):
    assert "no NVIDIA GPU" in refused("reference.check_gpu")
    lines = run("reference.check_gpu", "--device", "cpu", "--weights", weights["inception"]).out.splitlines()
    assert [line.split()[:2] for line in lines] == [["ok", name] for name in (*check_gpu.TRAINERS, "scorer")]
    assert not check_gpu.verdict("wrong", check_gpu.difference(np.array([2.1]), np.array([2.0])))
    assert not check_gpu.verdict("unrepeatable", 0.0, resumes_exactly=False)


def test_a_package_in_the_users_home_does_not_hide_the_environments():
    stale = Path("home/lib/python3.6/site-packages/PIL")
    stale.mkdir(parents=True)
    (stale / "__init__.py").write_text("raise ImportError('too old')")
    said = run("classify.clean", picture_folder(Path("good"), 2), env={"PYTHONUSERBASE": "home"})
    assert "2 good" in said.out


def test_the_manuals_lines_load_a_generator(gan_run):
    manual = (ROOT / "docs/training.md").read_text("utf-8").replace("runs/dcgan-001", str(gan_run))
    lines = re.search("```python\n(.*?)```", manual, re.DOTALL).group(1)
    Path("own.py").write_text(lines + "print(pictures.shape, C.__version__)")
    assert run("own").out.split() == "(4, 32, 32, 3) 2.7".split()


def test_a_new_card_is_hidden_before_cntk_loads():
    code = ("import os; from cntk_common import devices; from cntk_common.engine import runtime;"
            "devices.list_gpus = lambda: [devices.Gpu('0', 'H100', (9, 0))];"
            "runtime.configure('auto', False); device = runtime.cntk().use_default_device();"
            "print(device, repr(os.environ['CUDA_VISIBLE_DEVICES']))")
    assert python(code, CUDA_VISIBLE_DEVICES="0") == "CPU ''"


@pytest.mark.parametrize("features, cpu_type", [
    ({"AuthenticAMD"} | AVX512, "7"), ({"AuthenticAMD", "avx512f"} | AVX2, "5"),
    ({"AuthenticAMD", "avx"}, None), ({"GenuineIntel"} | AVX512, None)])
def test_mkl_is_only_told_of_instructions_that_exist(features, cpu_type):
    assert devices.mkl_cpu_type(features) == cpu_type


def test_make_builds_the_environment_once_and_again_when_its_file_changes(tmp_path):
    for name in ("Makefile", "environment.lock.yml"):
        shutil.copy(str(ROOT / name), name)
    conda = tmp_path / "conda"
    conda.write_text('#!/bin/sh\necho built$CONDA_ALWAYS_YES >> log\n'
                     'mkdir -p "$5/bin"\nln -s /bin/true "$5/bin/python"\n')
    conda.chmod(0o755)
    for touched, builds in ((False, 1), (False, 1), (True, 2)):
        if touched:
            os.utime(".envs/cntk/ready", (0, 0))
        subprocess.run(["make", "-s", "demo", f"CONDA={conda}"], check=True, env={"PATH": os.environ["PATH"]})
        assert Path("log").read_text().split() == ["built"] * builds  # and conda is free to ask


@pytest.mark.parametrize("wishes, lock", [
    (["environment.yml"], "environment.lock.yml"),
    (["reference/pytorch/requirements.txt", "tests/peers/requirements.txt"],
     "tests/peers/requirements.lock.txt")])
def test_the_lock_file_pins_everything_that_is_asked_for(wishes, lock):
    def entries(*names):
        lines = [line for name in names for line in (ROOT / name).open()]
        found = (re.match(r" *(?:- )?([a-zA-Z][\w-]*)(?:==?([\d.]+\w*)|[<>= ]|$)", line) for line in lines)
        return {match.group(1).lower().replace("_", "-"): match.group(2) for match in found if match}

    asked, locked = entries(*wishes), entries(lock)
    assert len(locked) > len(asked) + 20
    for name, version in asked.items():
        pinned = locked[name]
        assert name == "conda-forge" or f"{pinned}.".startswith(f"{version}." if version else ""), name
        assert name == "conda-forge" or pinned
