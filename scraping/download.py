"""Downloads search results, many at a time, until the folder has enough good pictures."""
import collections
import hashlib
import io
import sys
import threading
import time
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Counter, Dict, Iterator, List, NamedTuple, Optional, Set

from scraping import likeness
from scraping.addresses import Result, host_of
from scraping.failures import Failure, PrivateAddress
from scraping.folder import Folder
from scraping.web import Web
from support import files, machine, progress
from support.pictures import images
from support.pictures.errors import BadPicture

MAX_PIXELS = 64 * 10 ** 6
LOOK_AHEAD = 1000  # results held back while their hosts are busy
MANIFEST_EVERY = 10  # seconds
_EXTENSIONS = {b"\xff\xd8": "jpg", b"\x89P": "png", b"RI": "webp", b"GI": "gif"}


class Picture(NamedTuple):
    data: bytes
    signature: str


class Downloader:
    def __init__(self, folder: Folder, web: Web, workers: int) -> None:
        self.folder, self.web, self.workers = folder, web, workers
        self.causes: Counter[str] = collections.Counter()  # of the results that gave no picture
        self.results, self.search_failure = 0, ""
        self._decoders = threading.Semaphore(machine.core_count())  # bounds the memory
        self.private_hosts: Set[str] = set()
        self._offered: Set[str] = set()
        self._contents, self._looks = set(), likeness.Seen()
        self.saved = 0
        for row in folder.downloads.values():
            if row["outcome"] == "saved":
                self._contents.add(row["sha256"])
                self._looks.add(row["signature"])
                self.saved += (folder.path / row["file"]).exists()

    def _fetch(self, url: str) -> Picture:
        data = self.web.get(url)
        try:
            with self._decoders:
                picture = images.read(io.BytesIO(data), 128, images.WEB_FORMATS, MAX_PIXELS)
        except BadPicture as reason:
            raise Failure(reason.cause) from None
        return Picture(data, likeness.signature(picture))

    def _settle(self, result: Result, fetched: Future) -> None:
        row = dict(result._asdict())
        try:
            data, signature = fetched.result()
            digest = row["sha256"] = hashlib.sha256(data).hexdigest()
            if digest in self._contents:
                raise Failure("duplicate")
            if self._looks.has_like(signature):
                raise Failure("near duplicate")
        except Failure as failure:
            self.causes[str(failure)] += 1
            if isinstance(failure, PrivateAddress):
                self.private_hosts.add(failure.host)
            self.folder.record(**row, outcome=str(failure), may_pass=failure.may_pass)
            return
        name = f"images/{digest[:12]}.{_EXTENSIONS[data[:2]]}"
        files.write_bytes(self.folder.path / name, data, durable=False)
        self.folder.record(**row, outcome="saved", file=name, signature=signature)
        self._contents.add(digest)
        self._looks.add(signature)
        self.saved += 1

    def _untried(self, results: Iterator[Result]) -> Iterator[Result]:
        try:
            for result in results:
                self.results += 1
                earlier = self.folder.downloads.get(result.url)
                if result.url in self._offered:
                    self.causes["repeated address"] += 1
                elif earlier is None or earlier.get("may_pass"):
                    self._offered.add(result.url)
                    yield result
                elif earlier["outcome"] != "saved":
                    self.causes[earlier["outcome"]] += 1
        except Failure as failure:
            self.search_failure = str(failure)

    def collect(self, results: Iterator[Result], count: int) -> None:
        """Never has more under way than are missing, so that exactly `count` (0: all) are saved."""
        total, count = count or None, count or sys.maxsize
        untried = self._untried(results)
        waiting: List[Result] = []
        running: Dict[Future, Result] = {}

        def next_with_free_host() -> Optional[Result]:
            busy = collections.Counter(host_of(result.url) for result in running.values())
            place = 0
            while True:
                if place == len(waiting):
                    wanted = place < min(LOOK_AHEAD, count - self.saved - len(running))
                    result = next(untried, None) if wanted else None
                    if result is None:
                        return None
                    waiting.append(result)
                if busy[host_of(waiting[place].url)] < self.web.per_host:
                    return waiting.pop(place)
                place += 1

        manifest_time = time.monotonic()
        with ThreadPoolExecutor(self.workers) as pool, \
                progress.bar(None, "downloading", total=total, initial=self.saved) as bar:
            while True:
                while len(running) < min(self.workers, count - self.saved):
                    result = next_with_free_host()
                    if result is None:
                        break
                    running[pool.submit(self._fetch, result.url)] = result
                if not running:
                    return
                done = wait(running, return_when=FIRST_COMPLETED).done
                for future in [future for future in running if future in done]:
                    self._settle(running.pop(future), future)
                bar.update(self.saved - bar.n)
                if time.monotonic() - manifest_time > MANIFEST_EVERY:
                    self.folder.write_manifest()
                    manifest_time = time.monotonic()
