"""The scraper, against servers on loopback only."""
import csv
import gzip
import json
import os
import threading
import tracemalloc
import zlib
from pathlib import Path

import cv2
import hypothesis
import numpy as np
import pytest
from hypothesis import given, strategies

from scraping import addresses, bing, commons
from scraping.failures import Failure
from scraping.web import Web
from support.pictures import images, listing
from tests.helpers import TINY, finish, picture, portrait, refused, run, start, wait_until
from tests.mock_web import Server, bing_page, encoded

OK = b"HTTP/1.0 200 OK\r\n"


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with Server() as running:
        yield running


@pytest.fixture
def web():
    return Web({"127.0.0.1"}, seconds=1, per_host=4)


def scrape(server, *flags, query="faces", **options):
    return run("scraping", query, "--endpoint", server.url, "--out", "out", *flags, **options)


def manifest():
    with open("out/manifest.csv", encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def hosted(server, count):
    return [server.host(f"{number}.jpg", encoded(picture(number))) for number in range(count)]


def test_from_a_search_to_training(server):
    server.play_bing([server.host(f"p{n}", encoded(portrait(10 * n), "PNG")) for n in range(9)])
    query = "顔 & 笑顔=1#"
    said = scrape(server, "--count", 6, "--face", "close-up", "--licence", "public-domain", "--market",
                  "ja-JP",
                  query=query.encode(), env={"LC_ALL": "C"})
    first, second = server.asked("/images/async")
    assert first.query == {"q": query, "first": "1", "count": "35", "adlt": "strict", "mkt": "ja-JP",
                           "async": "1", "qft": " filterui:face-face filterui:license-L1"}
    assert first.headers["Accept-Language"] == "ja-JP"
    assert second.query["first"] == "5" and first.headers["User-Agent"].startswith("cntk-dcgan-bot/")
    assert "6 pictures saved" in said.out and [p.suffix for p in Path("out/images").iterdir()] == [".png"] * 6
    assert all(row["page"] == row["url"] + ".html" and len(row["sha256"]) == 64 for row in manifest())

    face, mirror = (images.read(p) for p in listing.training_files(Path("out"))[:2])
    np.testing.assert_array_equal(face[:, ::-1], mirror)
    count = len(os.listdir("out/faces"))
    assert count >= 10 and Path("out/contact_sheet_001.jpg").exists()
    assert f"{count} pictures" in run("dcgan_training.py", "--data", "out", *TINY, "--iterations", 2).err


@pytest.mark.parametrize("repeat_last", [True, False])
def test_the_end_of_the_results_is_noticed(server, web, repeat_last):
    urls = [f"http://pictures.invalid/{number}" for number in range(9)]  # the last page has one
    server.play_bing(urls, repeat_last=repeat_last)
    assert [result.url for result in bing.search(web, server.url, "q")] == urls
    assert len(server.requests) == 4 + bing.PATIENCE


def test_a_lone_unrelated_result_is_not_training_data(server):
    server.play_bing(hosted(server, 1))
    message = refused("scraping", "faces", "--endpoint", server.url, "--out", "out", "--count", 50)
    assert "0 of 50" in message and "unrelated result" in message and not server.asked("/0.jpg")


def test_a_lone_result_in_mid_search_is_asked_for_again(server, web):
    pages = iter([["a", "b"], ["unrelated"], ["c", "d"]])
    server.host("images/async", lambda handler: handler.reply(bing_page(next(pages, []))))
    assert [result.url for result in bing.search(web, server.url, "q")] == list("abcd")


def test_no_result_at_all_is_an_error(server):
    server.play_bing([])
    assert "no results" in refused("scraping", "faces", "--endpoint", server.url, "--out", "out")


def test_every_kind_of_bad_result_is_reported_by_cause(server):
    good = picture(0, 200, 160)
    with Server("127.0.0.2") as private:
        bad = {
            server.host("html", b"<html>blocked</html>"): "is not a picture in a known format",
            server.host("tiff", encoded(picture(1), "TIFF")): "is not a picture in a known format",
            server.host("cut", encoded(picture(2, 200, 160))[:2000]): "cannot be read",
            server.host("huge", encoded(np.zeros((9000, 9000), bool), "PNG")): "has more than 64 megapixels",
            f"{server.url}/gone": "HTTP 404",
            server.host("loop", lambda h: h.reply(b"", 302, Location="/loop")): "too many redirects",
            server.host("slow", lambda h: h.pour(OK + b"\r\n", b"x", 0.05)): "timed out",
            server.host("slow-head", lambda h: h.pour(OK + b"X: ", b"x", 0.05)): "timed out",
            server.host("endless", lambda h: h.pour(OK + b"\r\n", bytes(2 ** 16))): "larger than 30 MB",
            server.host("short", lambda h: h.reply(b"abc", Content_Length=99)): "connection failed",
            private.host("direct", b""): "private address",
            server.host("sly", lambda h: h.reply(b"", 302, Location=private.url)): "private address",
            server.host("file", lambda h: h.reply(b"", 302, Location="file:///x")):
                "not an http or https address",
            "=1+1": "not an http or https address",
        }
        twins = [server.host("a", encoded(good)), server.host("b", encoded(good))]
        server.play_bing([*twins, *bad, server.host("c", encoded(cv2.resize(good, (100, 80)), "WEBP"))], 6)
        said = scrape(server, "--timeout", 3, "--count", 30).out
        assert not private.requests
    outcomes = {row["url"].lstrip("'"): row["outcome"] for row in manifest()}
    assert {url: outcomes.pop(url) for url in bad} == bad
    assert sorted(outcomes.values()) in (["duplicate", "near duplicate", "saved"],
                                         ["near duplicate", "near duplicate", "saved"])
    assert "29 short of 30" in said and "2 timed out" in said
    assert "'=1+1" in Path("out/manifest.csv").read_text()


def test_retry_after_is_honoured(server, web):
    answers = iter([lambda h: h.reply(b"", 429, Retry_After=1), lambda h: h.reply(b"fine")])
    assert web.get(server.host("busy", lambda handler: next(answers)(handler))) == b"fine"
    assert server.requests[1].time - server.requests[0].time >= 1


def test_a_host_that_asks_for_an_hour_is_left_alone(server, web):
    for url in (server.host("busy", lambda h: h.reply(b"", 429, Retry_After=3600)), server.host("next", b"")):
        with pytest.raises(Failure, match="429") as failure:
            web.get(url)
        assert failure.value.may_pass
    assert len(server.requests) == 1


def test_a_name_for_loopback_is_as_private_as_its_number(server, web):
    with pytest.raises(Failure, match="private"):
        web.get(server.host("x", b"").replace("127.0.0.1", "localhost"))
    assert not server.requests


def test_passwords_from_netrc_stay_home(server, web, monkeypatch):
    Path("netrc").write_text("default login me password secret")
    monkeypatch.setenv("NETRC", "netrc")
    web.get(server.host("x", b""))
    assert "Authorization" not in server.requests[0].headers


def test_a_proxy_is_used_but_not_to_reach_private_hosts(server, monkeypatch):
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setenv("http_proxy", server.url)
    server.host("x", b"through")
    web = Web({"127.0.0.2"}, seconds=1, per_host=1)
    assert web.get("http://127.0.0.2:9/x") == b"through"
    with pytest.raises(Failure, match="private"):
        web.get("http://127.0.0.3:9/x")


@pytest.mark.parametrize("ip, public", [
    *((ip, True) for ip in ("8.8.8.8", "172.32.0.1", "2606:4700::1", "::ffff:8.8.8.8", "64:ff9b::808:808")),
    *((ip, False) for ip in ("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1",
                             "100.64.0.1", "192.0.0.100", "224.0.0.1", "::1", "::", "fe80::1%eth0", "fd00::1",
                             "ff02::1", "::ffff:127.0.0.1", "64:ff9b::a00:1", "2002:7f00:1::"))])
def test_which_addresses_are_public(ip, public):
    assert addresses.is_public(ip) == public


def test_a_second_run_after_a_kill_adds_only_what_is_missing(server):
    server.latency = 0.05
    server.play_bing(hosted(server, 40), 35)
    job = start("scraping", "faces", "--endpoint", server.url, "--out", "out", "--count", 36)
    wait_until(lambda: len(list(Path("out").glob("images/*.jpg"))) > 8, job)
    job.kill()
    finish(job, -9)
    with open("out/journal.jsonl", "ab") as journal:
        journal.write(b'{"url": "torn')
    scrape(server, "--count", 36)
    assert len(os.listdir("out/images")) == len(manifest()) == 36
    assert len(server.asked("/0.jpg")) == 1 and server.busiest <= 5
    asked = len(server.requests)
    Path("out/manifest.csv").write_bytes("edited in a spreadsheet".encode("utf-16"))
    scrape(server, "--count", 36)
    assert len(server.requests) == asked and len(manifest()) == 36


def test_commons_pages_by_continuation_and_records_credit(server, monkeypatch):
    def page(urls, **more):
        metadata = {"Artist": {"value": '<a href="x">=A &amp; B</a>'},
                    "LicenseShortName": {"value": "CC BY 4.0"}}
        pages = [{"imageinfo": [{"thumburl": url, "descriptionurl": "page", "extmetadata": metadata}]}
                 for url in urls]
        return {"query": {"pages": pages}, **more}

    urls = hosted(server, 3)
    pages = {None: page(urls[:2], **{"continue": {"gsroffset": 2, "continue": "gsroffset||"}}),
             "2": page(urls[2:])}
    server.host("w/api.php", lambda h: h.reply(json.dumps(pages[h.query.get("gsroffset")]).encode()))
    scrape(server, "--source", "commons", "--contact", "me@example.org")
    assert [(row["licence"], row["author"]) for row in manifest()] == [("CC BY 4.0", "'=A & B")] * 3
    last = server.asked("/w/api.php")[-1]
    assert last.query["continue"] == "gsroffset||" and "(me@example.org)" in last.headers["User-Agent"]

    monkeypatch.setattr(commons, "MAX_LAG", 0)
    answers = iter([{"error": {"code": "maxlag"}}, page(urls)])
    server.host("w/api.php", lambda h: h.reply(json.dumps(next(answers)).encode()))
    assert len(list(commons.search(Web({"127.0.0.1"}, 1, 1), server.url, "q"))) == 3


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", [
    "http://a/é,1.jpg\r\n\r\n  https://b/2?x=1&y=2 \r\n", 'url\n"http://a/é,1.jpg",\nhttps://b/2?x=1&y=2;;',
    "# list\n1\thttp://a/é,1.jpg\tnote\r2\thttps://b/2?x=1&y=2\t",
    'name,url,note\nA,"http://a/é,1.jpg",x\nB,https://b/2?x=1&y=2,"y, z"\n',
    "url;note\nhttp://a/é,1.jpg;x\nhttps://b/2?x=1&y=2;y\n"])
def test_address_lists_as_users_save_them(text, encoding):
    Path("urls.txt").write_bytes(text.encode(encoding))
    found = [result.url for result in addresses.from_file(Path("urls.txt"))]
    assert found == ["http://a/é,1.jpg", "https://b/2?x=1&y=2"]


URLS = strategies.from_regex(r"https?://[a-z]{1,5}/[a-zé0-9,;?&=%#()]{0,12}[a-z]", fullmatch=True)


@hypothesis.settings(max_examples=200)
@given(strategies.lists(URLS, min_size=1), strategies.sampled_from("\t,;"), strategies.integers(0, 2),
       strategies.integers(0, 2), strategies.text('ab ,;"\t', max_size=5))
def test_any_table_of_addresses_is_read(urls, delimiter, before, after, note):
    with open("urls.csv", "w", encoding="utf-8", newline="") as file:
        header = ["name"] * before + ["url"] + ["note"] * after
        rows = ([note] * before + [url] + [note] * after for url in urls)
        csv.writer(file, delimiter=delimiter).writerows([header, *rows])
    assert [result.url for result in addresses.from_file(Path("urls.csv"))] == urls


def test_a_dropped_connection_is_tried_again_and_a_silent_host_is_not(server, web, monkeypatch):
    answers = iter([lambda handler: None, lambda handler: handler.reply(b"fine")])  # the first hangs up
    assert web.get(server.host("flaky", lambda handler: next(answers)(handler))) == b"fine"
    monkeypatch.setattr("scraping.web.MAX_SILENCE", 0.1)
    for name, head in (("mute", b""), ("stalled", OK + b"\r\nsome")):
        heard = threading.Event()  # on a busy machine, the client may give up before the server runs

        def fall_silent(handler):
            heard.set()
            handler.wfile.write(head)
            handler.rfile.read()  # until the client hangs up

        with pytest.raises(Failure, match="timed out"):
            web.get(server.host(name, fall_silent))
        assert heard.wait(30) and len(server.asked(f"/{name}")) == 1


def test_a_private_host_in_a_list_is_refused_until_it_is_named(server):
    urls = hosted(server, 3)
    Path("urls.txt").write_text("\n".join(urls + urls[:1]))
    said = run("scraping", "--urls", "urls.txt", "--out", "out", status=2).out
    assert "3 private address" in said and "--allow-host 127.0.0.1" in said and not server.requests
    said = run("scraping", "--urls", "urls.txt", "--out", "out", "--allow-host", "127.0.0.1").out
    assert "3 pictures saved" in said and "1 repeated address" in said and len(server.requests) == 3


def test_a_packed_reply_is_unpacked_only_as_far_as_the_limit(server):
    web, packer = Web({"127.0.0.1"}, seconds=20, per_host=1), zlib.compressobj(wbits=31)
    for name, packed in [("gzip", gzip.compress(b"fine")), ("deflate", zlib.compress(b"fine")),
                         ("deflate, GZIP", gzip.compress(zlib.compress(b"fine")[2:-4]))]:
        assert web.get(server.host("x", lambda h: h.reply(packed, Content_Encoding=name))) == b"fine"
    bomb = gzip.compress(b"".join(packer.compress(bytes(10 ** 7)) for _ in range(30)) + packer.flush())
    tracemalloc.start()
    try:
        with pytest.raises(Failure, match="larger than 30 MB"):
            web.get(server.host("bomb", lambda h: h.reply(bomb, Content_Encoding="gzip, gzip")))
        assert tracemalloc.get_traced_memory()[1] < 10 ** 8  # of the 300 MB that it holds
    finally:
        tracemalloc.stop()


def test_bings_cookies_go_to_its_later_pages_and_not_to_pictures(server, web):
    def answer(handler):
        page = ["a", "b"] if handler.headers["Cookie"] != "MUID=1" else ["c", "d"]
        handler.reply(bing_page(page), Set_Cookie="MUID=1; Path=/")

    server.host("images/async", answer)
    assert [result.url for result in bing.search(web, server.url, "q")] == list("abcd")
    web.get(server.host("picture", b""))
    assert "Cookie" not in server.requests[-1].headers


def test_commons_is_asked_for_a_standard_thumbnail_that_fits(server, web):
    widths = {"File:A": 4000, "File:B": 1280, "File:C": 961, "File:D": 400}

    def answer(handler):
        asked = int(handler.query["iiurlwidth"])
        pages = [{"title": title, "imageinfo": [{
            "width": widths[title], "thumburl": f"{title}/{asked if asked < widths[title] else 'original'}"}]}
            for title in handler.query.get("titles", "|".join(widths)).split("|")]
        handler.reply(json.dumps({"query": {"pages": pages}}).encode())

    server.host("w/api.php", answer)
    found = [result.url for result in commons.search(web, server.url, "q")]
    assert found == ["File:A/1280", "File:B/960", "File:C/960", "File:D/330"] and len(server.requests) == 3


@pytest.mark.parametrize("flags, words", [
    ([], "give a QUERY"), (["--photos", "missing"], "No such file"), (["--urls", "empty.txt"], "no http"),
    (["--urls", "empty.txt", "--face", "portrait"], "only in a Bing search"),
    (["--urls", "empty.txt", "--contact", "a\r\nX: y"], "--contact must"), (["--count", 0], "from 1 to")])
def test_mistakes_get_one_line(flags, words):
    Path("empty.txt").touch()
    assert words in refused("scraping", *flags, "--out", "out") and not Path("out").exists()
