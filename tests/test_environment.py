"""Loading CNTK, choosing a device, and the Makefile."""
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cntk_common import devices
from cntk_common.devices import Gpu
from cntk_common.engine import runtime
from support import cli, machine
from support.errors import UserError
from tests.helpers import PEERS, ROOT, TINY, refused, run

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
    ("gpu", [AMPERE, PASCAL], PASCAL, ""),
])
def test_device_choice(wish, gpus, chosen, note):
    gpu, said = devices.choose_gpu(wish, gpus)
    assert gpu == chosen and note in said and bool(note) == bool(said)


def test_insisting_on_a_missing_gpu_is_refused():
    with pytest.raises(UserError, match="--device cpu"):
        devices.choose_gpu("gpu", [])


def test_ranks_take_turns_at_the_usable_gpus():
    chosen = [devices.choose_gpu("auto", [PASCAL, AMPERE, TURING], rank)[0] for rank in range(3)]
    assert chosen == [PASCAL, TURING, PASCAL]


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
    for name in ("Makefile", "environment.yml"):
        shutil.copy(str(ROOT / name), name)
    conda = tmp_path / "conda"
    conda.write_text('#!/bin/sh\necho built >> log\nmkdir -p "$5/bin"\nln -s /bin/true "$5/bin/python"\n')
    conda.chmod(0o755)
    for touched, builds in ((False, 1), (False, 1), (True, 2)):
        if touched:
            os.utime(".envs/cntk/ready", (0, 0))
        subprocess.run(["make", "-s", "demo", f"CONDA={conda}"], check=True)
        assert len(Path("log").read_text().split()) == builds
