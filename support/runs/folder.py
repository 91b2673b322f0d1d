"""A run's folder: its one owner, and the settings that it was started with."""
import dataclasses
import itertools
import math
import platform
import shlex
import sys
from pathlib import Path
from typing import Any, Callable, Dict, Mapping, Optional

from support import cli, files, locks, ranks
from support.errors import UserError
from support.pictures import listing
from support.runs import data as run_data
from support.runs.data import Data
from support.version import VERSION

FORMAT = 2
CHANGEABLE = ("data", "weights", "checkpoint_every", "iterations", "epochs")  # on --resume


class Run:
    """Checks the folder at once, and writes to it only from `begin`, once the data proved good."""

    def __init__(self, trainer: str, program: str, out: Optional[Path], resume: Optional[Path]) -> None:
        self.trainer, self._program, self._chosen = trainer, program, resume or out
        self.is_resumed = resume is not None
        self._lock: Optional[locks.Lock] = None
        self.record: Dict[str, Any] = {}
        if resume:
            if not (resume / "settings.json").is_file():
                raise UserError(f"{resume} is not a run folder: it has no settings.json")
            self.record = files.read_json(resume / "settings.json", FORMAT)
            if self.record.get("trainer") != trainer:
                raise UserError(f"{resume} is a run of {self.record.get('trainer')}, not of "
                                f"{trainer}; resume it with that command")
            self._lock = locks.own(resume) if ranks.is_writer() else None
        elif out and ranks.is_writer():
            self._require_unused(out)

    @staticmethod
    def _require_unused(out: Path) -> None:
        if (out / "settings.json").exists():
            raise UserError(f"{out} holds another run; go on with it with --resume "
                            f"{shlex.quote(str(out))}, or give --out a new folder")
        files.require_empty(out)

    @property
    def folder(self) -> Path:
        assert self._chosen
        return self._chosen

    @property
    def has_begun(self) -> bool:
        return self._lock is not None

    @property
    def command_to_resume(self) -> str:
        launcher = f"mpiexec -n {ranks.count()} " if ranks.count() > 1 else ""
        return f"{launcher}{self._program} --resume {shlex.quote(str(self.folder))}"

    @property
    def _instead(self) -> str:
        return f"start a new run from this one with --init {shlex.quote(str(self.folder))}"

    def require_unedited(self, settings: Any, when_saved: Mapping[str, Any]) -> None:
        """A checkpoint's own step would silently win over one that was typed into settings.json."""
        for name, had in when_saved.items():
            now = getattr(settings, name, had)
            is_same = math.isclose(now, had, rel_tol=1e-6) if type(now) is type(had) is float else now == had
            if name not in CHANGEABLE and not is_same:
                raise UserError(f"settings.json says {name} {now}, and this run was trained with {had}; "
                                f"put that back, or {self._instead}")

    def require_untrained(self) -> None:
        """For a run with no checkpoint, which would begin again."""
        if any(self.folder.glob("*.model")) or any(self.folder.glob("*.npz")):
            raise UserError(f"{self.folder} has a trained model but no checkpoint, so it cannot go on; "
                            f"{self._instead}")

    def resumed_settings(self, read: Callable[[Mapping[str, Any]], Any], flags: Mapping[str, Any]) -> Any:
        """What `read` makes of the record. Of the `flags` given, only the `CHANGEABLE` may differ."""
        try:
            stored = read(self.record)
        except (KeyError, TypeError):
            raise UserError(f"{self.folder / 'settings.json'} is damaged") from None
        if "init" in flags:
            raise UserError("--init starts a new run and --resume goes on with one; give one of them")
        for name, value in flags.items():
            had = getattr(stored, name, None)
            if name not in CHANGEABLE and value != had:
                setting = f"no {cli.flag(name)}" if had is None else f"{cli.flag(name)} {had}"
                raise UserError(f"this run has {setting}, which cannot change on --resume; "
                                f"leave the flag out, or {self._instead}")
        settings = dataclasses.replace(stored, **flags)
        if settings.data and not Path(settings.data).exists():
            raise UserError(f"this run's data is not at {settings.data}; add --data with its place")
        return settings

    def begin(self, settings: Any, data: Data, device: str) -> None:
        if not self.is_resumed:
            self._chosen = self._chosen or _next_numbered(self.trainer)
            self.folder.mkdir(parents=True, exist_ok=True)
            self._lock = locks.own(self.folder)
            self._require_unused(self.folder)  # another process may have come and gone since
        files.write_json(self.folder / "settings.json", {
            "format": FORMAT, "trainer": self.trainer, "recipe": settings.recipe,
            "settings": dataclasses.asdict(settings),
            "data": {"fingerprint": data.fingerprint, "pictures": data.pictures, **data.details},
            "device": device, "ranks": ranks.count(),
            "versions": {"cntk-dcgan": VERSION, "python": platform.python_version(),
                         **{name: sys.modules[name].__version__.strip()
                            for name in ("cntk", "torch", "numpy", "cv2") if name in sys.modules}}})
        (self.folder / "checkpoint").mkdir(exist_ok=True)
        run_data.write(self.folder, data)


def _next_numbered(trainer: str) -> Path:
    Path("runs").mkdir(exist_ok=True)
    for number in itertools.count(1):
        folder = Path("runs", f"{trainer}-{number:03}")
        try:
            folder.mkdir()
            break
        except FileExistsError:
            continue
    return folder


def record_near(source: Path) -> Optional[Dict[str, Any]]:
    """The settings.json of a run, or of the run that a model or a snapshot lies in."""
    if not source.exists():
        raise UserError(f"{source} does not exist; give --init a run or a model")
    for folder in [source] if source.is_dir() else [source.parent, source.parent.parent]:
        if listing.is_run(folder):
            return files.read_json(folder / "settings.json", FORMAT)
    return None


def given_flags(arguments: Any, *kinds: Any) -> Dict[str, Any]:
    """The settings that the user spelled out, with paths made absolute."""
    given = {field.name: getattr(arguments, field.name, None)
             for kind in kinds for field in dataclasses.fields(kind)}
    return {name: str(value.absolute()) if isinstance(value, Path) else value
            for name, value in given.items() if value is not None}
