"""Model files that `cntk.load_model` reads with none of our code, and running a model."""
import contextlib
import ctypes
import hashlib
import json
import os
from pathlib import Path
from typing import Any, Callable, Dict, Iterator, Optional, Tuple

import numpy as np
from more_itertools import sliced

from cntk_common import tuned
from cntk_common.engine import C, Function
from cntk_common.loading import native
from support import files, kinds
from support.errors import UserError, machine_trouble

FORMAT = 2
_DESCRIPTION = "cntk-dcgan"
# CNTK loads damaged weights silently, so a SHA-256 follows in a protobuf field that it skips.
_CHECKSUM_FIELD = b"\xc2\x3e\x28" + b"sha-256:"


@contextlib.contextmanager
def memory_file(data: bytes = b"") -> Iterator[Path]:
    """A path for CNTK, which fails on non-ASCII names and does not notice a full disk."""
    descriptor = ctypes.CDLL(None).memfd_create(b"cntk", 0)
    try:
        path = Path(f"/proc/self/fd/{descriptor}")
        path.write_bytes(data)
        yield path
    finally:
        os.close(descriptor)


def serialised(save: Callable[[str], Any]) -> bytes:
    with memory_file() as path:
        save(str(path))
        return path.read_bytes()


def save(model: Function, path: Path, **description: Any) -> None:
    text = json.dumps({"format": FORMAT, **description})
    model.root_function.custom_attributes[_DESCRIPTION] = text
    data = serialised(model.save)
    with files.atomic(path) as file:
        file.writelines([data, _CHECKSUM_FIELD, hashlib.sha256(data).digest()])


def load(source: Path, name_in_run: str) -> Tuple[Function, Dict[str, Any]]:
    """The model in a file or a run folder, and its description if it is one of ours."""
    path = source / name_in_run if source.is_dir() else source

    def not_a_model(otherwise: str) -> UserError:
        kind = kinds.describe(source) if source.exists() else None
        if kind and source.is_dir():
            return UserError(f"{source} is {kind}, and has no {name_in_run}")
        if kind:
            return UserError(f"{source} is {kind}; give a run's folder or its {name_in_run}")
        return UserError(otherwise)

    if not path.is_file():
        raise not_a_model(f"{path} does not exist; give a run folder of this kind, or a .model file")
    data = path.read_bytes()
    damaged = f"{path} is damaged, or is not a CNTK model"
    end = len(data) - len(_CHECKSUM_FIELD) - 32
    if data[end:-32] == _CHECKSUM_FIELD:
        if hashlib.sha256(memoryview(data)[:end]).digest() != data[-32:]:
            raise UserError(damaged)
    load_model = C.load_model
    try:
        with native.silenced():
            model = load_model(data)
    except (RuntimeError, ValueError, IndexError) as error:
        if machine_trouble(error):
            raise
        raise (UserError(damaged) if source.is_dir() else not_a_model(damaged)) from None
    attributes = model.root_function.custom_attributes
    description = json.loads(attributes[_DESCRIPTION]) if attributes.contains(_DESCRIPTION) else {}
    files.require_format(path, description.get("format", FORMAT), FORMAT)
    return model, description


def evaluator(model: Function, batch_size: Optional[int] = None
              ) -> Callable[[np.ndarray], np.ndarray]:
    """The model, with the weights of this moment, as a function of a batch of any length."""
    fast = tuned.for_inference(model)

    def evaluate(batch: np.ndarray) -> np.ndarray:
        parts = sliced(np.ascontiguousarray(batch, np.float32), batch_size or len(batch))
        return np.concatenate([fast.eval(tuned.lent(part)) for part in parts])
    return evaluate
