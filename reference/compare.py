"""Say where a port first differs from a fixture. Needs only NumPy, on Python 3.6 or later."""
from pathlib import Path
from typing import Iterator, NamedTuple, Optional

from reference import bands, fixture
from reference.diagnosis import likely_cause
from reference.measures import judge
from support import cli, files


class Verdict(NamedTuple):
    name: str
    passes: bool
    words: str


class Comparison:
    def __init__(self, folder: Path, results: Path) -> None:
        """`results` is a port's results.npz, or the folder that holds it."""
        self._description = fixture.read_description(folder)
        self._tensors = [files.read_npz(path) for path in (
            folder / fixture.INPUTS, folder / fixture.RESULTS,
            results / fixture.RESULTS if results.is_dir() else results)]

    def verdicts(self) -> Iterator[Verdict]:
        """In order of computation."""
        for check in self._description["checks"]:
            error, words = judge(check, *self._tensors)
            yield Verdict(check["name"], error <= check["tolerance"], words)

    def likely_cause(self, name: str) -> Optional[str]:
        check, = (check for check in self._description["checks"] if check["name"] == name)
        return likely_cause(check, self._description["settings"].get("batch_size", 1), *self._tensors)

    def report(self, every_tensor: bool) -> bool:
        """Print the verdict, and give it."""
        verdicts = list(self.verdicts())
        if every_tensor:
            for name, passes, words in verdicts:
                print(f"{'ok  ' if passes else 'FAIL'} {name} {words}")
        for agreed, (name, passes, words) in enumerate(verdicts):
            if not passes:
                print(f"First difference: {name} {words}. The {agreed} tensors before it agree.")
                cause = self.likely_cause(name)
                if cause:
                    print(f"Likely: {cause}")
                return False
        print(f"All {len(verdicts)} tensors agree.")
        return True


@cli.command
def main() -> Optional[int]:
    flags = cli.Parser("reference.compare", __doc__, "reference/fixtures/dcgan my_results.npz")
    flags.add_argument("fixture", type=cli.path, metavar="FIXTURE", help="a folder in reference/fixtures")
    flags.add_argument("results", type=cli.path, metavar="RESULTS",
                       help="your results.npz, or for `training` your CSV of losses; or the folder of either")
    flags.add_argument("samples", type=cli.path, nargs="?", metavar="SAMPLES",
                       help=f"for `training` (default: {bands.SAMPLES_FILE} beside the CSV)")
    flags.add_argument("--all", action="store_true", help="print every difference")
    arguments = flags.parse_args()
    if "bands" in fixture.read_description(arguments.fixture):
        losses = arguments.results / bands.LOSSES if arguments.results.is_dir() else arguments.results
        samples = arguments.samples or losses.with_name(bands.SAMPLES_FILE)
        return None if bands.report(arguments.fixture, losses, samples, arguments.all) else 1
    if arguments.samples:
        flags.error("only the fixture `training` takes samples")
    return None if Comparison(arguments.fixture, arguments.results).report(arguments.all) else 1


if __name__ == "__main__":
    main()
