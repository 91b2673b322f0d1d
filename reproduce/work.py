"""The work folder: a run and a result for each part. A part is finished once it has its result."""
import json
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any, Dict, List, Optional, Sequence

from inception_score import snapshots
from reproduce import data
from reproduce.jobs import Job
from reproduce.plan import ENLARGED, FULL_SIDE, SAMPLES, Part
from support import files, locks, tables
from support.errors import UserError
from support.runs.folder import CHANGEABLE, FORMAT as RUN_FORMAT
from support.tables import Table

FORMAT = 1
Result = Dict[str, Any]


class Work:
    def __init__(self, folder: Path) -> None:
        self.folder, self._results = folder, folder / "results"
        if not self._results.is_dir():
            files.require_empty(folder)

    def own(self) -> None:
        self._results.mkdir(parents=True, exist_ok=True)
        self._lock = locks.own(self._results)
        (self.folder / "logs").mkdir(exist_ok=True)

    def job(self, name: str, signals: Sequence[int], threads: int = 1) -> Job:
        return Job(self.folder / "logs" / f"{name}.log", signals, threads)

    def run(self, name: str) -> Path:
        return self.folder / "runs" / name

    def history(self, name: str) -> Table:
        classifier = self.run(name) / "classify.csv"
        return tables.read_csv(classifier if classifier.exists() else self.run(name) / "dcgan.csv")

    def snapshots(self, name: str) -> List[Path]:
        return snapshots.find(self.run(name))

    def _record(self, name: str) -> Dict[str, Any]:
        path = self._results / f"{name}.json"
        return files.read_json(path, FORMAT) if path.exists() else {"format": FORMAT, "sittings": []}

    def _remember(self, name: str, **entries: Any) -> None:
        files.write_json(self._results / f"{name}.json", {**self._record(name), **entries})

    def other_settings(self, name: str, part: Part) -> List[str]:
        """Those in which the stored run is not the planned one, as when a preset has changed since."""
        path = self.run(name) / "settings.json"
        if not (part.training and path.exists()):
            return []
        stored = files.read_json(path, RUN_FORMAT)["settings"]
        return [setting for setting, value in asdict(part.training.settings).items()
                if setting not in CHANGEABLE and stored.get(setting, value) != value]

    def result(self, name: str, part: Part) -> Optional[Result]:
        record = self._record(name)
        is_current = record.get("length") == _length(part) and not self.other_settings(name, part)
        return {**record["figures"], "sittings": record["sittings"]} if is_current else None

    def complete(self, name: str, part: Part, job: Job, start_flags: Sequence[Any] = ()) -> None:
        if part.training:
            self._train(name, part, job, start_flags)
        self._remember(name, length=_length(part), figures=self._measure(name, part, job))

    def _train(self, name: str, part: Part, job: Job, start_flags: Sequence[Any]) -> None:
        assert part.training
        run, differing = self.run(name), self.other_settings(name, part)
        if differing:
            raise UserError(f"{run} has another {differing[0]} than this release's recipe; move it away")
        is_begun = (run / "settings.json").exists()
        flags = ["--resume" if is_begun else "--out", run, *start_flags]
        if part.data:
            flags += ["--data", self.folder / "pets" if part.data == "pets" else
                      data.map_file(self.folder, part.data, "train")]
        earlier = self._record(name)["sittings"] if is_begun else []
        self._remember(name, length=None, sittings=[*earlier, None])  # a kill leaves the seconds unknown
        try:
            job.call(*part.training.words, *flags)
        finally:
            self._remember(name, sittings=[*earlier, job.cpu_seconds])

    def _measure(self, name: str, part: Part, job: Job) -> Result:
        if part.table == "cifar":
            return json.loads(job.call("reproduce.cifar", self.folder / "cifar.npz"))
        if part.table == "bands":
            with tempfile.TemporaryDirectory() as scratch:
                return json.loads(job.call("reference.recording.training", "--out", scratch))
        if part.table == "penalty":
            return {"gradient_norm": self.history(name).gradient_norm[-20:].mean()}
        if part.data == "pets":
            split = tables.read_csv(self.run(name) / "split.csv")
            return {"accuracies": self.history(name).validation_accuracy.tolist(),
                    "validated_on": int((split.part == "validation").sum())}
        return self._score(name, part, job)

    def _score(self, name: str, part: Part, job: Job) -> Result:
        def compared(source: Path, real: Path, *flags: Any, count: int = SAMPLES) -> Result:
            return json.loads(job.call("inception_score", source, "--real", real, "--count", count, "--json",
                                       *flags))

        training_set = data.map_file(self.folder, str(part.data), "train")
        unseen = data.map_file(self.folder, str(part.data), "unseen")
        if not part.training:  # the best that a generator could do, and how far strangers lie from it
            scores = compared(*(data.as_trained_on(each, part.side) for each in (training_set, unseen)))
            return {**scores, **json.loads(job.call("reproduce.copying", unseen, "--data", training_set))}

        run, held_out = self.run(name), data.second_half(unseen)
        scores = {**compared(run, unseen),
                  **json.loads(job.call("reproduce.copying", run, "--data", training_set))}
        with tempfile.TemporaryDirectory() as scratch:
            sheet, enlarged = Path(scratch, "neighbours.png"), Path(scratch, "enlarged")
            compared(run, training_set, "--neighbours", sheet, count=16)
            files.write_bytes(self._results / f"{name}-neighbours.png", sheet.read_bytes())
            if part.was_tuned:
                scores["held_out"] = compared(run, held_out)
            if part.course:
                scores["snapshots"] = [{"step": int(path.stem), **compared(path, unseen)}
                                       for path in self.snapshots(name)]
            if name == ENLARGED:
                job.call("dcgan.generate", run, "--count", SAMPLES, "--enlarge", FULL_SIDE // part.side,
                         "--out", enlarged)
                scores["enlarged"] = compared(enlarged, held_out)
        return scores


def _length(part: Part) -> int:
    return part.training.length if part.training else 0
