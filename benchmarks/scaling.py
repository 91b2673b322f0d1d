"""Each command on a usual number of pictures and on ten times as many, and parallel downloads."""
import cntk_common.preflight  # noqa: F401

import itertools
import socketserver
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any, Callable, Dict, List, Tuple

from benchmarks import inputs
from benchmarks.measure import Cost, command_cost
from support import cli

HOSTS, LATENCY, DOWNLOADS = 10, 0.1, 500


def cost(*words: Any) -> Cost:
    return command_cost([sys.executable, "-m", *words])


def download_seconds(work: Path) -> List[float]:
    """With the default workers and with one, from hosts on loopback. Both include finding faces."""
    pictures = inputs.portraits(work / "hosted", DOWNLOADS, 80, 60)

    class Host(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            time.sleep(LATENCY)
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + (pictures / Path(self.path).name).read_bytes())

    hosts = [socketserver.ThreadingTCPServer((f"127.0.0.{n + 1}", 0), Host) for n in range(HOSTS)]
    for host in hosts:
        threading.Thread(target=host.serve_forever, daemon=True).start()
    ports = [host.socket.getsockname()[1] for host in hosts]
    (work / "urls.txt").write_text("".join(
        f"http://127.0.0.{place + 1}:{port}/{number}.jpg\n"
        for place, port in enumerate(ports) for number in range(place, DOWNLOADS, HOSTS)))
    allowed = [f"--allow-host=127.0.0.{place + 1}" for place in range(HOSTS)]
    return [cost("scraping", "--urls", work / "urls.txt", *allowed, "--out", work / name,
                 "--workers", workers).seconds
            for name, workers in (("parallel", 32), ("serial", 1))]


def rows(work: Path) -> Dict[str, Tuple[int, Callable[[int], Cost]]]:
    fresh = (work / str(number) for number in itertools.count()).__next__
    pets = {count: inputs.pets(fresh(), count) for count in (400, 4000)}
    gan, lenet = fresh(), fresh()
    train_gan = ("dcgan_training", "--preset", "quick", "--iterations", 1, "--data")
    train_lenet = ("classify.train", "--preset", "lenet-4000", "--epochs", 1, "--data")
    cost(*train_gan, pets[400], "--out", gan)
    cost(*train_lenet, pets[400], "--out", lenet)
    return {
        "dcgan_training.py, reading": (400, lambda n: cost(*train_gan, pets[n], "--out", fresh())),
        "dcgan.generate": (500, lambda n: cost("dcgan.generate", gan, "--count", n, "--out", fresh())),
        "inception_score": (500, lambda n: cost("inception_score", gan, "--count", n)),
        "scraping --photos": (60, lambda n: cost("scraping", "--photos",
                                                 inputs.portraits(fresh(), n, 320, 240),
                                                 "--out", fresh())),
        "classify.clean": (400, lambda n: cost("classify.clean", pets[n])),
        "classify.train, LeNet, one epoch": (400, lambda n: cost(*train_lenet, pets[n], "--out", fresh())),
        "classify.predict, LeNet": (400, lambda n: cost("classify.predict", lenet, pets[n])),
    }


@cli.command
def main() -> None:
    cli.Parser("benchmarks.scaling", __doc__, "").parse_args()
    print("| Command | Pictures | Seconds | Ratio | Peak GB | Ratio |\n" + "|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as work:
        for name, (usual, measure) in rows(Path(work)).items():
            few, many = measure(usual), measure(10 * usual)
            print(f"| {name} | {usual}, {10 * usual} | {few.seconds:.1f}, {many.seconds:.1f} | "
                  f"{many.seconds / few.seconds:.1f} | {few.gigabytes:.2f}, {many.gigabytes:.2f} | "
                  f"{many.gigabytes / few.gigabytes:.2f} |")
        parallel, serial = download_seconds(Path(work))
        print(f"\n{DOWNLOADS} downloads from {HOSTS} hosts with {LATENCY} s of latency: {parallel:.1f} s, "
              f"{serial / parallel:.1f} times as fast as one at a time.")


if __name__ == "__main__":
    main()
