"""Matplotlib figures, written atomically."""
import warnings
from pathlib import Path
from typing import Any, Sequence

from support import files
from support.tables import Table


def new_figure(width: float, height: float) -> Any:
    from matplotlib.figure import Figure  # slow to import, and only trainers plot
    return Figure((width, height), dpi=100, constrained_layout=True)


def write_figure(path: Path, figure: Any) -> None:
    with files.atomic(path) as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a class name in a script that the font lacks
        figure.savefig(file, format="png")


def write_curves(path: Path, table: Table, panels: Sequence[Sequence[str]]) -> None:
    """One panel for each group of columns, against the table's first column."""
    counter = table.columns[0]
    figure = new_figure(8, 1.2 + 2.2 * len(panels))
    for axes, columns in zip(figure.subplots(len(panels), squeeze=False, sharex=True)[:, 0], panels):
        few = len(table) < 200
        for column in columns:
            axes.plot(table[counter], table[column], ".-" if few else "-", label=column,
                      linewidth=1.2 if few else 0.5, alpha=0.8)
        axes.legend(loc="best" if few else "upper right")  # "best" is slow on long runs
        axes.grid(alpha=0.3)
    axes.set_xlabel(counter)
    write_figure(path, figure)
