"""Starting one of our own commands."""
import os
import subprocess
import sys
from pathlib import Path
from typing import Any, Mapping, Sequence

from support.errors import UserError

_ROOT = Path(__file__).resolve().parent.parent


def start(words: Sequence[Any], folder: Path, env: Mapping[str, str] = {},
          **options: Any) -> subprocess.Popen:
    """`words` are a module and its flags. It works in `folder`, clear of any map file in the user's own."""
    path = os.pathsep.join(filter(None, [str(_ROOT), os.environ.get("PYTHONPATH")]))
    return subprocess.Popen([sys.executable, "-m", *map(str, words)], cwd=str(folder),
                            env={**os.environ, "PYTHONPATH": path, **env}, **options)


def call(words: Sequence[Any], folder: Path) -> str:
    """What it printed."""
    child = start(words, folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8")
    printed, notes = child.communicate()
    if child.returncode:
        raise UserError(f"{words[0]} failed: {notes.strip().replace('error: ', '')}")
    return printed
