"""Wikimedia Commons, through MediaWiki's Action API: no key, and a licence for every picture."""
import json
import time
from typing import Any, Dict, Iterator, List, NamedTuple, Optional, Tuple

from bs4 import BeautifulSoup

from scraping.addresses import Result
from scraping.failures import Failure
from scraping.web import Web

ENDPOINT = "https://commons.wikimedia.org"
# Wikimedia asks robots for few connections, a gentle pace, and thumbnails of its standard widths.
CONNECTIONS, PAUSE = 2, 0.25
WIDTHS = (1280, 960, 500, 330, 250, 120, 60)
MAX_LAG = 5  # seconds of database lag at which we stand back, and for as long
PATIENCE = 3
PAGE_LENGTH = 20  # so that their titles fit into one address


class Page(NamedTuple):
    title: str
    width: int  # of the original
    result: Result


def _result(info: Dict[str, Any]) -> Result:
    def text(field: str) -> str:
        markup = (info.get("extmetadata") or {}).get(field, {}).get("value", "")
        return " ".join(BeautifulSoup(f"<p>{markup}</p>", "html.parser").get_text().split())
    return Result(info.get("thumburl") or info["url"], info.get("descriptionurl", ""),
                  text("LicenseShortName"), text("Artist"))


def _ask(web: Web, url: str, **request: Any) -> Tuple[List[Page], Optional[Dict[str, Any]]]:
    """The files, and where the list goes on."""
    for attempt in range(1, PATIENCE + 1):
        try:
            answer = json.loads(web.get(
                url, action="query", format="json", formatversion=2, maxlag=MAX_LAG, prop="imageinfo",
                iiprop="url|size|extmetadata", iiextmetadatafilter="LicenseShortName|Artist", **request))
            error = answer.get("error")
            pages = sorted(answer.get("query", {}).get("pages", []), key=lambda page: page.get("index", 0))
            found = [Page(page.get("title", ""), int(page["imageinfo"][0].get("width", 0)),
                          _result(page["imageinfo"][0])) for page in pages if page.get("imageinfo")]
        except (ValueError, AttributeError, KeyError, TypeError):
            raise Failure("the answer is not that of MediaWiki's API") from None
        if not error:
            return found, answer.get("continue")
        if error.get("code") != "maxlag" or attempt == PATIENCE:
            break
        time.sleep(MAX_LAG)
    raise Failure(f"Commons answered {error.get('info')!r}")


def _with_thumbnails(web: Web, url: str, pages: List[Page]) -> List[Result]:
    """For a width that a file does not exceed, Commons gives its original, which it throttles."""
    def fitting(page: Page) -> int:
        return next((width for width in WIDTHS if width < page.width), WIDTHS[0])

    narrower = {}
    for width in sorted(set(map(fitting, pages)) - {WIDTHS[0]}):
        titles = "|".join(page.title for page in pages if fitting(page) == width)
        again, _ = _ask(web, url, titles=titles, iiurlwidth=width)
        narrower.update({page.title: page.result for page in again if fitting(page) == width})
    return [narrower.get(page.title, page.result) for page in pages]


def search(web: Web, endpoint: str, query: str) -> Iterator[Result]:
    url = endpoint if endpoint.endswith("api.php") else f"{endpoint}/w/api.php"
    request = dict(generator="search", gsrsearch=f"{query} filetype:bitmap", gsrnamespace=6,
                   gsrlimit=PAGE_LENGTH, iiurlwidth=WIDTHS[0])
    place: Optional[Dict[str, Any]] = {}
    seen, fruitless = set(), 0
    while place is not None and fruitless < PATIENCE:
        fruitless += 1
        pages, place = _ask(web, url, **{**request, **place})
        for result in _with_thumbnails(web, url, pages):
            if result.url not in seen:
                seen.add(result.url)
                fruitless = 0
                yield result
