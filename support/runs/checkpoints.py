"""A run's checkpoints: ZIP files of the trainer's state, with the history and the settings so far."""
import errno
import json
import shlex
import zipfile
import zlib
from dataclasses import asdict
from pathlib import Path
from typing import Any, List, Mapping, NamedTuple, Optional

import numpy as np

from support import cli, files
from support.errors import UserError, machine_trouble
from support.runs.trainer import Trainer

KEPT = 2
_HISTORY, _SETTINGS = "history.csv", "settings.json"
_DAMAGE = (zipfile.BadZipFile, zlib.error, KeyError, EOFError, ValueError, NotImplementedError,
           RuntimeError, OSError)


class Restored(NamedTuple):
    step: int
    history: Optional[bytes]  # release 1.0.0 kept neither of these
    settings: Mapping[str, Any]


def require_finite(values: Any, step: int) -> None:
    if not np.isfinite(values).all():
        raise UserError(f"training diverged at iteration {step}: a loss or weight is not finite. "
                        "The last good checkpoint is kept; start a run with a lower --learning-rate")


def _newest_first(run: Path) -> List[Path]:
    """Only those that we named. Anything else in the folder is the user's."""
    return sorted(run.glob(f"checkpoint/{'[0-9]' * 10}.zip"), reverse=True)


def write(run: Path, trainer: Trainer, step: int, history: bytes) -> int:
    """Gives its size."""
    path = run / "checkpoint" / f"{step:010}.zip"
    path.parent.mkdir(exist_ok=True)
    with files.atomic(path) as file, zipfile.ZipFile(file, "w") as archive:
        trainer.save(archive, step)
        archive.writestr(_HISTORY, history)
        archive.writestr(_SETTINGS, json.dumps(asdict(trainer.settings)))
    kept = [other for other in _newest_first(run) if other <= path][:KEPT]  # later ones are damaged
    for other in set(_newest_first(run)) - set(kept):
        other.unlink()
    return path.stat().st_size


def _restore(path: Path, trainer: Trainer) -> Restored:
    with zipfile.ZipFile(str(path)) as archive:
        if archive.testzip():  # CNTK and PyTorch would both load damaged weights silently
            raise zipfile.BadZipFile
        step = trainer.restore(archive)
        if _HISTORY not in archive.namelist():
            return Restored(step, *trainer.recover(archive))
        return Restored(step, archive.read(_HISTORY), json.loads(archive.read(_SETTINGS)))


def restore_newest(run: Path, trainer: Trainer) -> Optional[Restored]:
    """From the newest sound checkpoint; None if the run has none."""
    candidates = _newest_first(run)
    for path in candidates:
        try:
            return _restore(path, trainer)
        except _DAMAGE as error:
            if machine_trouble(error) or getattr(error, "errno", None) not in (None, errno.EINVAL, errno.EIO):
                raise  # no reason to give up a checkpoint
            if path != candidates[-1]:
                cli.note(f"{path} is damaged; trying the checkpoint before it")
    if candidates:
        raise UserError(f"every checkpoint of {run} is damaged; restore one from a backup, or start a new "
                        f"run from its models with --init {shlex.quote(str(run))}")
    return None
