"""Search, download, crop faces, mirror them and write the map file that dcgan_training.py takes.

Run it again to add what is missing. With --out alone it rewrites the map after you weeded faces/.
"""
import cntk_common.preflight  # noqa: F401

import argparse
import re
import shlex
from pathlib import Path
from typing import Iterator, List, Tuple

from scraping import addresses, bing, commons, faces, training_set
from scraping.addresses import Result, host_of
from scraping.download import Downloader
from scraping.folder import Folder
from scraping.web import Web
from support import cli
from support.errors import UserError
from support.pictures import listing

SEARCH_COUNT = 1000  # as in the article
PER_HOST = 4


def parse_flags() -> argparse.Namespace:
    flags = cli.Parser("scraping", __doc__, '"portrait photograph" --face close-up --out my_faces')
    source = flags.add_mutually_exclusive_group()
    source.add_argument("query", nargs="?", type=cli.as_text, metavar="QUERY")
    source.add_argument("--urls", type=cli.path, metavar="FILE", help="picture addresses, one a line")
    source.add_argument("--photos", type=cli.path, metavar="DIR", help="pictures that you have")
    flags.add_argument("--out", type=cli.path, required=True, metavar="DIR")
    flags.add_argument("--count", type=cli.whole(1, 100_000), metavar="N",
                       help=f"pictures that the folder should have (default {SEARCH_COUNT} for a "
                       "search, else all)")
    flags.add_argument("--subject", choices=list(faces.CASCADES), help="whose faces to crop (default person)")
    flags.add_argument("--margin", type=cli.real(0, 2), metavar="X",
                       help="added on each side of a face, as a fraction of its width (default 0)")
    flags.add_argument("--source", choices=["bing", "commons"], default="bing")
    flags.add_argument("--endpoint", metavar="URL", help="replaces the source's base address")
    flags.add_argument("--allow-host", action="append", default=[], metavar="HOST",
                       help="download from this host even if it is private; may be given again")
    flags.add_argument("--contact", metavar="EMAIL|URL",
                       help="goes into the User-Agent; Wikimedia requires it")
    flags.add_argument("--timeout", type=cli.real(0.1, 3600), default=30, metavar="SECONDS",
                       help="for one whole transfer (default 30)")
    flags.add_argument("--workers", type=cli.whole(1, 64), default=32, metavar="N",
                       help=f"downloads at a time (default 32), at most {PER_HOST} from one host")
    only_bing = flags.add_argument_group("Bing")
    only_bing.add_argument("--market", help="such as en-US or ja-JP")
    only_bing.add_argument("--safe-search", choices=["strict", "moderate", "off"], default="strict")
    for kind, choices in bing.FILTERS.items():
        only_bing.add_argument(f"--{kind}", choices=list(choices))

    arguments = flags.parse_args()
    searching = bool((arguments.query or "").strip())
    if not (searching or arguments.urls or arguments.photos
            or arguments.query is None and (arguments.out / listing.SCRAPER_SETTINGS).exists()):
        flags.error("give a QUERY, --urls FILE or --photos DIR")
    for name in ("market", *bing.FILTERS):
        if getattr(arguments, name) and not (searching and arguments.source == "bing"):
            flags.error(f"--{name} works only in a Bing search")
    if arguments.endpoint is not None and not host_of(arguments.endpoint):
        flags.error("--endpoint must be an http or https address")
    if arguments.market and not re.fullmatch(r"[A-Za-z]{2,3}(-[A-Za-z0-9]{2,8})*", arguments.market):
        flags.error("--market must be a language and a region, such as en-US")
    if arguments.contact and not re.fullmatch(r"[!-'*-~]+", arguments.contact):
        flags.error("--contact must be an e-mail or web address in ASCII, without spaces or brackets")
    if searching and arguments.source == "commons" and not (arguments.contact or arguments.endpoint):
        flags.error("Wikimedia requires a way to reach you in each request; add --contact EMAIL")
    return arguments


def plan(arguments: argparse.Namespace) -> Tuple[Web, Iterator[Result], int]:
    """How to fetch, what to fetch, and how many to keep."""
    # The hosts that the user typed. Those in a list may be anyone's choice, as lists get downloaded.
    trusted = {host_of(url if "://" in url else f"http://{url}") or url
               for url in (*arguments.allow_host, arguments.endpoint) if url}
    if arguments.urls:
        listed = list(addresses.from_file(arguments.urls))
        if not listed:
            raise UserError(f"{arguments.urls} has no http or https addresses; put one on each line")
        web = Web(trusted, arguments.timeout, PER_HOST, contact=arguments.contact)
        return web, iter(listed), arguments.count or 0
    endpoint = (arguments.endpoint or "").rstrip("/")
    if arguments.source == "commons":
        web = Web(trusted, arguments.timeout, commons.CONNECTIONS, commons.PAUSE, arguments.contact)
        arguments.workers = min(arguments.workers, commons.CONNECTIONS)
        results = commons.search(web, endpoint or commons.ENDPOINT, arguments.query)
    else:
        web = Web(trusted, arguments.timeout, PER_HOST, contact=arguments.contact)
        filters = {kind: getattr(arguments, kind) for kind in bing.FILTERS}
        results = bing.search(web, endpoint or bing.ENDPOINT, arguments.query, arguments.market,
                              arguments.safe_search, **filters)
    return web, results, arguments.count or SEARCH_COUNT


def report(downloader: Downloader, count: int) -> None:
    if count and downloader.saved >= count:
        print(f"{downloader.saved} pictures saved.")
        return
    ending = downloader.search_failure or "the results ended"
    if not downloader.results:
        raise UserError(f"0 of {count} pictures: the search gave no results ("
                        + (downloader.search_failure or "try other words or fewer filters") + ")")
    short = f", {count - downloader.saved} short of {count}: {ending}" if count else ""
    print(f"{downloader.saved} pictures saved from {downloader.results} results{short}.")
    for cause, times in downloader.causes.most_common():
        print(f"  {times} {cause}")
    if downloader.private_hosts:
        example = shlex.quote(min(downloader.private_hosts))
        print(f"If a private host is your own, name it: --allow-host {example}")


def own_photos(source: Path, out: Path) -> List[Path]:
    photos = [path for path in listing.files_in(source, leave_out=out)
              if out.resolve() not in path.parent.resolve().parents and not listing.is_our_mirror(path)]
    if not photos:
        raise UserError(f"{source} has no photos")
    return photos


@cli.command
def main() -> None:
    arguments = parse_flags()
    photos = own_photos(arguments.photos, arguments.out)[:arguments.count] if arguments.photos else []
    downloads = plan(arguments) if arguments.query or arguments.urls else None
    folder = Folder(arguments.out, arguments.subject, arguments.margin)
    if downloads:
        web, results, count = downloads
        downloader = Downloader(folder, web, arguments.workers)
        downloader.collect(results, count)
        folder.write_manifest()
        report(downloader, count)

    faces.crop_new([*listing.files_in(folder.images), *photos], folder)
    folder.write_manifest()
    pictures = training_set.write_map(folder)
    unmirrored = [path for path in pictures if not listing.is_our_mirror(path)]
    training_set.write_contact_sheets(folder, unmirrored)
    if not folder.cropped:
        raise UserError("there are no readable pictures to look for faces in")
    with_face = sum(row["faces"] > 0 for row in folder.cropped.values())
    print(f"{len(unmirrored)} faces, {len(pictures)} with their mirrors; "
          f"{with_face} of {len(folder.cropped)} pictures had one.")
    if pictures:
        out = shlex.quote(str(folder.path))
        print(f"To weed: look at {folder.path / 'contact_sheet_001.jpg'}, delete from {folder.faces}, "
              f"then run {cli.program('scraping')} --out {out}\n"
              f"To train: {cli.program('dcgan_training.py')} --data {out} --preset stable")


if __name__ == "__main__":
    main()
