"""A classifier's accuracy on labelled pictures, over all and class by class."""
import cntk_common.preflight  # noqa: F401

import json
from pathlib import Path
from typing import Sequence

from classify import folders, layout
from classify.folders import TEST, TRAINING, VALIDATION, same_class
from classify.predictor import Predictor
from classify.scores import score
from cntk_common import engine
from cntk_common.engine import runtime
from support import cli
from support.errors import UserError


def labelled(top: Path, classes: Sequence[str], folders_are_classes: bool) -> layout.Labels:
    """Of a whole data set, the part that is furthest from training."""
    tree = folders.read(top)
    # A model may have a class called `test`.
    if folders_are_classes or all(same_class(inner.name, classes) for inner in tree.entered().folders):
        parts = {TRAINING: [tree]}
    else:
        parts = layout.find_parts(tree)
    for part in (TEST, VALIDATION, TRAINING):
        labels = {path: label for folder in parts.get(part, [])
                  for path, label in layout.labels_in(folder, classes).items()}
        if labels:
            if len(parts) > 1:
                cli.note(f"Evaluating the {part} part of {top}.")
            for folder in parts[part]:
                layout.report_unlabelled(folder, labels)
            return labels
    only_class = same_class(cli.as_text(top.resolve().name), classes)
    if only_class and tree.all_files:
        return dict.fromkeys(tree.all_files, only_class)
    raise UserError(f"no file in {top} has one of the model's classes ({', '.join(classes[:12])}) as its "
                    "folder or in its name; for pictures without labels use classify.predict")


@cli.command
def main() -> None:
    flags = cli.Parser("classify.evaluate", __doc__, "runs/classify-001 test_set --json")
    flags.add_argument("model", type=cli.path, metavar="RUN|MODEL")
    flags.add_argument("folder", type=cli.path, metavar="DIR",
                       help="files named like cat.0.jpg, or a folder for each class")
    flags.add_argument("--json", action="store_true", help="print one JSON object")
    layout.add_flags(flags)
    engine.add_flags(flags)
    arguments = flags.parse_args()
    runtime.configure(arguments.device, arguments.plain)
    predictor = Predictor(arguments.model)
    labels = labelled(arguments.folder, predictor.classes, arguments.folders_are_classes)
    pairs = [(predictor.classes.index(labels[path]), probabilities.argmax())
             for path, probabilities, _ in predictor.predict(list(labels))]
    if not pairs:
        raise UserError(f"{arguments.folder} has no readable pictures")
    scores = score(predictor.classes, *zip(*pairs))
    print(json.dumps(scores.as_json()) if arguments.json else scores.as_text(str(arguments.folder)))


if __name__ == "__main__":
    main()
