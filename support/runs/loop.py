"""The steps of a run, for every trainer."""
import math
from typing import Iterator, List, Optional, Tuple

from support import cli, progress, ranks
from support.errors import UserError
from support.runs import checkpoints, stopping
from support.runs.folder import Run
from support.runs.forecast import Forecast
from support.runs.history import History
from support.runs.trainer import Figures, Trainer
from support.threads import map_ahead


def train(run: Run, trainer: Trainer) -> Optional[int]:
    """Gives the exit status."""
    run.require_same_data(trainer.data, trainer.settings.data)
    done = (checkpoints.load_newest(run.folder, trainer.restore) if run.is_resumed else None) or 0
    last = trainer.units * trainer.steps_per_unit
    if done > last:
        raise UserError(f"this run has reached {trainer.unit} {math.ceil(done / trainer.steps_per_unit)}; "
                        f"--{trainer.unit}s counts from its start")
    trainer.get_ready()

    with stopping.signals_noted() as signals:
        if ranks.is_writer():
            return _lead(run, trainer, done, last, signals)
        for _ in _steps(trainer, done, last):  # until rank 0 ends the job, if it is asked to stop
            pass
        trainer.finish()
        return None


def _steps(trainer: Trainer, done: int, last: int) -> Iterator[Tuple[int, Figures]]:
    steps = range(done + 1, last + 1)
    for step, inputs in zip(steps, map_ahead(trainer.prepare, steps, threads=1)):
        figures = trainer.learn(inputs)
        checkpoints.require_finite(list(figures.values()), step)
        yield step, figures


def _lead(run: Run, trainer: Trainer, done: int, last: int, signals: List[int]) -> Optional[int]:
    run.begin(trainer.settings, trainer.data, trainer.device)
    history = History(run.folder / trainer.history_file, trainer.columns, done // trainer.steps_per_unit)
    outputs = trainer.outputs(run.folder, done)
    cli.note(outputs.introduction(done))
    schedule, forecast = checkpoints.Schedule(trainer.settings.checkpoint_every), Forecast()

    with progress.bar(None, "training", total=last, initial=done) as bar:
        for step, figures in _steps(trainer, done, last):
            # Report the step.
            if step % trainer.steps_per_unit == 0:
                history.add(figures)
            bar.set_postfix({name: f"{figures[name]:.3f}" for name in trainer.shown}, refresh=False)
            bar.update()
            forecast.after_step(left=last - step)
            outputs.after_step(step, figures)

            # Make it safe, and only then show it.
            must_stop = bool(signals)
            if must_stop or step == last or schedule.is_due(step):
                history.flush()
                checkpoints.write_newest(run.folder, step, lambda file: trainer.save(file, step))
                schedule.restart()
                if step < last:
                    outputs.publish(step, history.table())
                    if must_stop:
                        progress.write(f"Stopped after iteration {step}. To go on: {run.command_to_resume}")
                        return 128 + signals[0]

    trainer.finish()
    outputs.publish(last, history.table())
    print(outputs.conclusion())
    return None
