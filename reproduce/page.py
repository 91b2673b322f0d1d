"""One page of tables and figures, from the parts that are finished."""
import itertools
import math
from typing import Any, Iterable, Iterator, List, Mapping, NamedTuple, Sequence

import numpy as np
from more_itertools import sliced

from dcgan.previews import frames_of
from reproduce import course, data
from reproduce.plan import FULL_SIDE, Part
from reproduce.published import ARTICLE_ACCURACIES, ARTICLE_INCEPTION_SCORE, PYTORCH_ON_CIFAR
from reproduce.work import Result, Work
from support import files
from support.pictures import images, plots, sheets

NAME = "results.md"
SHOWN = 4  # samples on each side of a run's panel
SCORES = {"Inception Score": "{inception_score:.2f}", "FID": "{fid:.1f}", "KID": "{kid:.4f}",
          "Precision": "{precision:.3f}", "Recall": "{recall:.3f}"}
DISTANCES = {"To the training set": "{to_training:.1f}", "The least of those": "{least_to_training:.1f}",
             "Variety": "{variety:.3f}"}
CIFAR_ROWS = {"Inception Score, first 1,000, one split": "{first_score:.4f}",
              "Inception Score, all 4,000, one split": "{score:.4f}",
              "Inception Score, all 4,000, ten splits": "{split_score:.4f} +- {split_deviation:.4f}",
              "FID, first 1,000 against the next": "{fid:.3f}"}
TRIAL_STRETCH = 5  # epochs, over which a trial's accuracy is averaged


def _cells(columns: Mapping[str, str], result: Result) -> List[str]:
    return [form.format(**result) for form in columns.values()]


class Finished(NamedTuple):
    name: str
    part: Part
    result: Result

    def cells(self, columns: Mapping[str, str]) -> List[str]:
        return _cells(columns, self.result)

    @property
    def minutes(self) -> str:
        sittings = self.result["sittings"]
        known = f"{sum(filter(None, sittings)) / 60:.0f}" if sittings else ""
        return f"over {known}" if None in sittings else known


def _table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    lines = [f"| {' | '.join(map(str, row))} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def _panel(work: Work, one: Finished) -> np.ndarray:
    side = SHOWN * (one.part.side + sheets.GAP) + sheets.GAP
    return sheets.labelled(images.read(work.run(one.name) / "samples.png")[:side, :side], one.part.title)


def _held_out(finished: List[Finished]) -> Iterator[str]:
    rows = [[one.part.title, one.part.side, *_cells(SCORES, one.result["held_out"])]
            for one in finished if "held_out" in one.result]
    rows += [[f"{one.part.title}, enlarged", FULL_SIDE, *_cells(SCORES, one.result["enlarged"])]
             for one in finished if "enlarged" in one.result]
    if rows:
        yield "Against the second half of the unseen faces, on which nothing was chosen."
        yield _table(["Pictures from", "Size", *SCORES], rows)


def _gans(work: Work, finished: List[Finished]) -> Iterator[str]:
    yield "## GANs"
    rows = [[one.part.data, one.part.title, one.part.side,
             f"{one.part.training.length:,}" if one.part.training else "", one.minutes, *one.cells(SCORES)]
            for one in finished]
    article = ["its author's", "the article", FULL_SIDE, "50,000", "", ARTICLE_INCEPTION_SCORE, *[""] * 4]
    yield _table(["Data", "Pictures from", "Size", "Iterations", "CPU minutes", *SCORES], [*rows, article])
    yield from _held_out(finished)

    trained = [one for one in finished if one.part.training]
    for (name, side), group in itertools.groupby(trained, lambda one: (one.part.data, one.part.side)):
        panels = [_panel(work, one) for one in group]
        images.write(work.folder / f"{name}-{side}.png", sheets.sheet(panels, min(3, len(panels)), gap=8))
        yield f"![Samples of each run on the {name}, at {side}x{side}]({name}-{side}.png)"

    yield "By pixels, at 64x64: the median distance to the nearest training picture, and the variety in grey."
    yield _table(["Data", "Pictures from", "Size", *DISTANCES, "Figures"], (
        [one.part.data, one.part.title if one.part.training else "unseen", one.part.side,
         *one.cells(DISTANCES),
         f"[neighbours](results/{one.name}-neighbours.png), [losses](runs/{one.name}/losses.png)"
         if one.part.training else ""] for one in finished))
    for name, photos in {"faces": "portraits", "cats": "photos of cats"}.items():
        if data.is_prepared(name, work.folder):
            faces = data.manifest(work.folder, name).faces
            yield (f"The scraper found a face in {(faces > 0).sum()} of {len(faces)} {photos}, "
                   f"and exactly one in {(faces == 1).sum()}.")


def _ablations(work: Work, finished: List[Finished]) -> Iterator[str]:
    yield "## `stable` without anchors, and with one more choice changed"
    yield _table(["Run", "CPU minutes", *SCORES],
                 ([one.part.title, one.minutes, *one.cells(SCORES)] for one in finished))


def _penalty(work: Work, finished: List[Finished]) -> Iterator[str]:
    yield "## The gradient penalty"
    yield _table(["Weight", "Mean gradient norm, iterations 181 to 200"],
                 ([one.part.title, f"{one.result['gradient_norm']:.2f}"] for one in finished))


def verdict(accuracy: float, article: float, pictures: int) -> str:
    """By the standard error that the article's accuracy has on so many pictures."""
    errors = (accuracy - article) / math.sqrt(article * (1 - article) / pictures)
    return f"{errors:+.1f}" + (", **short**" if errors < -2 else "")


def _classifier_row(one: Finished) -> List[Any]:
    accuracies, article = one.result["accuracies"], ARTICLE_ACCURACIES.get(one.name)
    final = accuracies[-1]
    beside = [f"{article:.0%}", verdict(final, article, one.result["validated_on"])] if article else ["", ""]
    return [f"`{one.name}`", f"{final:.2%}", *beside, f"{max(accuracies):.2%}", np.argmax(accuracies) + 1,
            len(accuracies), one.minutes]


def _classifiers(work: Work, finished: List[Finished]) -> Iterator[str]:
    yield "## Dogs vs. Cats"
    yield _table(["Preset", "Final", "Article", "Standard errors apart", "Best", "At epoch", "Epochs",
                  "CPU minutes"], map(_classifier_row, finished))
    figure = plots.new_figure(8, 4.5)
    axes = figure.subplots()
    for one in finished:
        accuracies = 100 * np.array(one.result["accuracies"])
        line, = axes.plot(np.arange(len(accuracies)) + 1, accuracies, linewidth=1, label=one.name)
        if one.name in ARTICLE_ACCURACIES:
            axes.plot(len(accuracies), 100 * ARTICLE_ACCURACIES[one.name], "o", color=line.get_color())
    axes.set(xlabel="epoch", ylabel="validation accuracy, %", title="Lines are ours, and dots the article's")
    axes.legend(loc="lower right", ncol=2)
    axes.grid(alpha=0.3)
    plots.write_figure(work.folder / "classifiers.png", figure)
    yield "![Validation accuracy by epoch](classifiers.png)"


def _trials(work: Work, finished: List[Finished]) -> Iterator[str]:
    yield "## AlexNet's rate and length"
    yield f"On its training pictures alone, split again. Each accuracy is a mean of {TRIAL_STRETCH} epochs."
    means = [[f"{np.mean(stretch):.1%}" for stretch in sliced(one.result["accuracies"], TRIAL_STRETCH)]
             for one in finished]
    yield _table(["Up to epoch", *(f"Rate {one.part.title}" for one in finished)],
                 ([TRIAL_STRETCH * number, *row]
                  for number, row in enumerate(itertools.zip_longest(*means, fillvalue=""), 1)))


def _cifar(work: Work, finished: List[Finished]) -> Iterator[str]:
    result = finished[0].result
    yield "## The scorer on CIFAR-10"
    yield _table(["Input", "Ours", "PyTorch"],
                 ([title, form.format(**result), form.format(**PYTORCH_ON_CIFAR)]
                  for title, form in CIFAR_ROWS.items()))
    yield _table(["Pictures on each side", "FID", "KID"],
                 ([f"{row['count']:,}", f"{row['fid']:.0f}", f"{row['kid']:.5f}"] for row in result["bias"]))


def _bands(work: Work, finished: List[Finished]) -> Iterator[str]:
    trial = finished[0].result
    yield "## The bands for ports"
    yield f"False alarms: {len(trial['false_alarms'])} of {trial['seeds']} seeds that did not make the bands."


def _course(work: Work, name: str, part: Part) -> Iterator[str]:
    history = work.history(name)
    yield f"## `{name}` after {len(history):,} iterations"
    *figures, means = course.publish(work.run(name), history, part.side, work.folder / str(part.course))
    for title, path in zip(["Samples", "The same faces through the training", "Losses"], figures):
        yield f"![{title}]({path.name})"
    yield f"`{means.name}` has the mean losses of each {course.STRETCH} iterations."
    result = work.result(name, part)
    if result:
        yield _table(["Snapshot", *SCORES],
                     ([f"{scores['step']:,}", *_cells(SCORES, scores)] for scores in result["snapshots"]))


_SECTIONS = {"gans": _gans, "ablations": _ablations, "penalty": _penalty, "classifiers": _classifiers,
             "trials": _trials, "cifar": _cifar, "bands": _bands}


def write(work: Work, parts: Mapping[str, Part]) -> str:
    results = {name: work.result(name, part) for name, part in parts.items()}
    finished = [Finished(name, parts[name], result) for name, result in results.items() if result]
    blocks = ["# Results"]
    for table, section in _SECTIONS.items():
        rows = [one for one in finished if one.part.table == table]
        blocks += section(work, rows) if rows else []
    for name, part in parts.items():
        if part.course and frames_of(work.run(name)) and not work.other_settings(name, part):
            blocks += _course(work, name, part)
    if len(finished) < len(parts):
        blocks += ["## Not finished", ", ".join(name for name, result in results.items() if not result)]
    page = "\n\n".join(blocks) + "\n"
    files.write_bytes(work.folder / NAME, page.encode())
    return page
