"""CNTK's networks and learners in a checkpoint."""
import io
import json
import zipfile
from pathlib import Path
from typing import Any, Dict, Mapping, Sequence

import numpy as np

from cntk_common import layers, models
from cntk_common.engine import C, Function, Learner
from support import files
from support.runs.checkpoints import require_finite

FORMAT = 2


class Checkpointer:
    def __init__(self, networks: Mapping[str, Function], learners: Sequence[Learner]) -> None:
        self.networks, self.learners = networks, learners

    def save(self, archive: zipfile.ZipFile, step: int, **progress: Any) -> None:
        """`progress` is whatever else the trainer must remember, as JSON."""
        archive.writestr("progress.json", json.dumps({"format": FORMAT, "step": step, **progress}))
        for role, network in self.networks.items():
            for name, tensor in layers.named_tensors(network).items():
                value = tensor.value
                require_finite(value, step)
                with archive.open(f"{role}/{name}.npy", "w") as member:
                    np.save(member, value)
        for index, learner in enumerate(self.learners):
            archive.writestr(f"learner{index}.cntk", models.serialised(learner.create_checkpoint().save))

    def restore(self, archive: zipfile.ZipFile) -> Dict[str, Any]:
        """Gives the step and the progress that were saved."""
        progress = json.loads(archive.read("progress.json"))
        files.require_format(Path(str(archive.filename)), progress.pop("format"), FORMAT)
        for role, network in self.networks.items():
            layers.set_weights(network, {name: np.load(io.BytesIO(archive.read(f"{role}/{name}.npy")))
                                         for name in layers.named_tensors(network)})
        for index, learner in enumerate(self.learners):
            with models.memory_file(archive.read(f"learner{index}.cntk")) as state:
                learner.restore_from_checkpoint(C.cntk_py.Dictionary.load(str(state)))
        return progress
