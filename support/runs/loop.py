"""The steps of a run, for every trainer."""
import contextlib
import functools
import math
import os
from pathlib import Path
from typing import Iterator, List, NamedTuple, Optional

from support import cli, progress, ranks
from support.errors import UserError
from support.runs import checkpoints, data, stopping
from support.runs.checkpoints import Restored
from support.runs.folder import Run
from support.runs.forecast import Forecast
from support.runs.history import History
from support.runs.schedule import Schedule
from support.runs.trainer import Drawing, Figures, Outputs, Trainer
from support.threads import map_ahead


class Step(NamedTuple):
    number: int
    figures: Figures
    stop_signal: int  # 0 unless some rank was asked to stop


def train(run: Run, trainer: Trainer) -> Optional[int]:
    """Gives the exit status."""
    start = _starting_point(run, trainer)
    trainer.get_ready()
    with stopping.signals_noted(lambda: _say_how_to_go_on(run)) as signals:
        steps = _steps(trainer, start.step, signals)
        if ranks.is_writer():
            return _lead(run, trainer, start, steps)
        for _ in steps:
            pass
        trainer.finish()
        return None


def _say_how_to_go_on(run: Run) -> None:
    """At once, since an mpiexec that is itself stopped kills its ranks a second later."""
    if ranks.count() > 1 and ranks.is_writer() and run.has_begun:
        with contextlib.suppress(OSError):  # not `print`, which this signal may have interrupted
            os.write(2, os.fsencode(f"Stopping. To go on: {run.command_to_resume}\n"))


def _starting_point(run: Run, trainer: Trainer) -> Restored:
    if run.is_resumed:
        data.require_same(run.folder, run.record, trainer.data, trainer.settings.data)
        restored = checkpoints.restore_newest(run.folder, trainer)
        if restored:
            run.require_unedited(trainer.settings, restored.settings)
            if restored.step > trainer.last_step:
                reached = math.ceil(restored.step / trainer.steps_per_unit)
                raise UserError(f"this run has reached {trainer.unit} {reached}; --{trainer.unit}s counts "
                                "from its start")
            return restored
        run.require_untrained()
    if trainer.settings.init:
        trainer.start_from(Path(trainer.settings.init))
    return Restored(0, None, {})


def _steps(trainer: Trainer, done: int, signals: List[int]) -> Iterator[Step]:
    """Until the last, or until one after which all ranks have heard of a signal."""
    numbers = range(done + 1, trainer.last_step + 1)
    for number, inputs in zip(numbers, map_ahead(trainer.prepare, numbers, trainer.preparing_threads)):
        figures = trainer.learn(inputs)
        checkpoints.require_finite(list(figures.values()), number)
        stop_signal = trainer.largest_of_ranks(signals[0] if signals else 0)
        yield Step(number, figures, stop_signal)
        if stop_signal:
            return


def _draw(*drawings: Drawing) -> None:
    """A figure must never stop a training, whatever is wrong with it."""
    for drawing in drawings:
        try:
            drawing()
        except Exception as error:
            reason = cli.in_words(error).strip().partition("\n")[0]
            progress.write_once(f"Going on without a figure or a log: {reason}")


def _publish(outputs: Outputs, step: int, history: History) -> None:
    outputs.save_models(step)
    _draw(history.show_all, *outputs.after_checkpoint(step, history))


def _lead(run: Run, trainer: Trainer, start: Restored, steps: Iterator[Step]) -> Optional[int]:
    run.begin(trainer.settings, trainer.data, trainer.device)
    history = History(run.folder / trainer.history_file, trainer.columns, start.history)
    if start.step and not start.history:
        history.take_from_view(rows=start.step // trainer.steps_per_unit)
    _draw(history.show_all)
    outputs = trainer.outputs(run.folder, start.step)
    cli.note(outputs.introduction(start.step))
    schedule, forecast, last = Schedule(trainer.settings.checkpoint_every), Forecast(), trainer.last_step

    with progress.bar(None, "training", total=last, initial=start.step) as bar:
        for step, figures, stop_signal in steps:
            # Report the step.
            if step % trainer.steps_per_unit == 0:
                _draw(functools.partial(history.show, history.add(figures)))
            bar.set_postfix({name: f"{figures[name]:.3f}" for name in trainer.shown}, refresh=False)
            bar.update()
            forecast.after_step(left=last - step)
            _draw(*outputs.after_step(step, figures))

            # Make it safe, and only then show it.
            if schedule.is_due(step) or stop_signal or step == last:
                size = checkpoints.write(run.folder, trainer, step, history.content)
                if step < last and stop_signal:
                    progress.write(f"Stopped after iteration {step}. To go on: {run.command_to_resume}")
                    _publish(outputs, step, history)
                    trainer.finish()
                    return 128 + stop_signal
                if step < last:
                    _publish(outputs, step, history)
                schedule.written(size)

    trainer.finish()
    _publish(outputs, last, history)
    print(outputs.conclusion())
    return None
