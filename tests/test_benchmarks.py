"""The benchmarks' cases still run, on each side. Nothing here depends on how long they take."""
import json
import subprocess
import sys

import pytest

from benchmarks import speed
from benchmarks.measure import Cost
from tests.helpers import PEERS, start


@pytest.mark.parametrize("case", ["gan stable 32 2 1", "epoch lenet-dropout {pets} 5"])
@pytest.mark.parametrize("python, module, side", [(sys.executable, "cntk_cases", "tuned"),
                                                  (PEERS, "torch_cases", "eager")], ids=["CNTK", "PyTorch"])
def test_a_case_reports_its_time_and_memory(python, module, side, case, pets):
    worker = start(f"benchmarks.{module}", side, *case.format(pets=pets).split(), python=python,
                   stdin=subprocess.PIPE)
    out, err = worker.communicate("\n", timeout=600)
    assert worker.returncode == 0, err
    seconds, gigabytes = json.loads(out)
    assert seconds > 0 and gigabytes > 0


def test_a_ratio_holds_while_the_machines_pace_drifts():
    ours, theirs = ([Cost(seconds, 1) for seconds in turns] for turns in ([1, 4, 4], [2, 2, 8]))
    assert speed.line("Work", [ours, theirs]) == "| Work | 4 | 0.50 |  |  | 1.00 / 1.00 |"
