"""All the snapshots of a run, scored into one table and one curve."""
from pathlib import Path
from typing import Any, Dict, List, Mapping, Optional, Sequence

from inception_score.features import Inception
from inception_score.scoring import Protocol, RealSet, score
from inception_score.sources import open_pictures
from support import tables
from support.errors import UserError
from support.pictures import plots

_PANELS = ("inception_score", "fid", "kid", "precision", "recall")


def find(source: Path) -> List[Path]:
    """`source` is a run, or its folder of snapshots."""
    folder = source if source.name == "snapshots" else source / "snapshots"
    found = sorted(path for path in folder.glob("[0-9]" * 10 + ".*") if path.suffix in (".model", ".npz"))
    if not found:
        raise UserError(f"{source} has no snapshots; give a GAN's run")
    return found


def score_all(paths: Sequence[Path], real_source: Optional[Path], count: Optional[int], inception: Inception,
              protocol: Protocol) -> List[Dict[str, Any]]:
    """Each on the same noise, so that the differences are theirs."""
    results, real = [], None
    for path in paths:
        pictures = open_pictures(path, count, protocol.seed)
        if real_source and real is None:
            real = RealSet(real_source, pictures.size, protocol)
        results.append({"step": int(path.stem), **score(pictures, real, inception, protocol)[0]})
    return results


def write(table: Path, results: Sequence[Mapping[str, Any]]) -> None:
    """The curve goes beside the table."""
    figures = [name for name in _PANELS if results[0].get(name) is not None]
    columns = ["step", *figures]
    tables.write_csv(table, columns, ([round(result[name], 6) for name in columns] for result in results))
    plots.write_curves(table.with_suffix(".png"), tables.read_csv(table), [[name] for name in figures])
