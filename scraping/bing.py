"""Bing's public result pages. Its search API was retired in August 2025."""
import json
from typing import Iterator, List, Optional, Set

from bs4 import BeautifulSoup, SoupStrainer
from requests.cookies import RequestsCookieJar

from scraping.addresses import Result
from scraping.failures import Failure
from scraping.web import Visit, Web

ENDPOINT = "https://www.bing.com"
PAGE_LENGTH = 35
PATIENCE = 3  # past the end, Bing repeats its last page or sends empty ones for ever
FILTERS = {
    "face": {"close-up": "face-face", "portrait": "face-portrait"},
    "size": {size: f"imagesize-{size}" for size in ("small", "medium", "large", "wallpaper")},
    "licence": {"creative-commons": "licenseType-Any", "public-domain": "license-L1",
                "share": "license-L2_L3_L4_L5_L6_L7", "share-commercially": "license-L2_L3_L4",
                "modify": "license-L2_L3_L5_L6", "modify-commercially": "license-L2_L3"},
}


def parse(page: bytes) -> List[Result]:
    results = []
    links = BeautifulSoup(page, "html.parser", from_encoding="utf-8", parse_only=SoupStrainer("a"))
    for link in links("a", class_="iusc"):
        try:
            details = json.loads(link["m"])
            results.append(Result(str(details["murl"]), str(details.get("purl", ""))))
        except (KeyError, TypeError, ValueError):
            continue
    return results


def search(web: Web, endpoint: str, query: str, market: Optional[str] = None,
           safe_search: str = "strict", **filters: Optional[str]) -> Iterator[Result]:
    # In Bing's own addresses each filter follows a "+", which is an encoded space.
    qft = "".join(f" filterui:{FILTERS[kind][choice]}" for kind, choice in filters.items() if choice)
    seen: Set[str] = set()
    previous: List[Result] = []
    # Counted from 1, with `async` and a language, as maintained clients ask. Paging may need the cookies.
    visit = Visit({"Accept-Language": market or "en-US"}, RequestsCookieJar())
    first, fruitless = 1, 0
    while fruitless < PATIENCE:
        results = parse(web.get(f"{endpoint}/images/async", visit, q=query, first=first, count=PAGE_LENGTH,
                                adlt=safe_search, mkt=market, qft=qft or None, **{"async": 1}))
        # Bing sometimes fobs a script off with one unrelated picture. A lone result counts only as
        # the end of a list, and only if asking again gives the same one.
        doubtful = len(results) == 1 and not (seen and results == previous)
        previous, fruitless = results, fruitless + 1
        if doubtful:
            continue
        first += len(results)
        for result in results:
            if result.url not in seen:
                seen.add(result.url)
                fruitless = 0
                yield result
    if len(previous) == 1 and previous[0].url not in seen:
        raise Failure("Bing sent one unrelated result, as it sometimes does to scripts; "
                      "try later, or --source commons")
