"""Folders and map files."""
import csv
import os
from pathlib import Path

import pytest
from hypothesis import given, strategies

from support.errors import UserError
from support.pictures import images, listing, maps
from support.pictures.errors import BadPicture
from tests.helpers import AS_ANYONE, picture, picture_folder, portrait, run, save


def test_folders_are_searched_in_numeric_order_without_clutter(tmp_path):
    names = ["a/2.JPG", "a/10.png", os.fsdecode(b"b/caf\xe9"), "z.txt"]
    clutter = [".DS_Store", "a/._2.JPG", "a/Thumbs.db", "__MACOSX/x", "run/settings.json", "run/checkpoint/1"]
    for name in names + clutter:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a/loop").symlink_to(tmp_path)
    os.mkfifo(str(tmp_path / "pipe"))
    assert listing.files_in(tmp_path) == [tmp_path / name for name in names]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", [
    "f/é 1.png\t0\nf/2.png\t0\n", "f\\é 1.png\t0\r\n\r\n.\\f\\2.png\t0", "f/é 1.png\rf/2.png\r",
    '"f/é 1.png","0"\n"f/2.png";0;;\n,,\n', "0\tf/é 1.png\t0\n1\tf/2.png\t0\n",
    "# faces\n f/é 1.png    0 \nf/2.png\tface\t\n",
])
def test_map_files_as_users_save_them(tmp_path, text, encoding):
    (tmp_path / "map.txt").write_bytes(text.encode(encoding))
    accented = os.fsdecode("f/é 1.png".encode())
    assert maps.read(tmp_path / "map.txt") == [tmp_path / accented, tmp_path / "f/2.png"]


FILE_NAMES = strategies.lists(
    strategies.from_regex(r"[a-z0-9é顔(][a-z0-9é顔 ,;#'()&=.-]{0,12}\.(png|JPG)", fullmatch=True), min_size=1)


@given(FILE_NAMES)
def test_a_map_that_we_write_is_read_back(tmp_path, names):
    paths = [tmp_path / "faces" / os.fsdecode(name.encode()) for name in names]
    maps.write(tmp_path / "map.txt", paths)
    assert maps.read(tmp_path / "map.txt") == paths


@given(FILE_NAMES, strategies.sampled_from("\t,;"),
       strategies.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
       strategies.sampled_from(["utf-8", "utf-8-sig", "utf-16"]), strategies.sampled_from(["\n", "\r\n"]))
def test_any_map_that_a_spreadsheet_saves_is_read(tmp_path, names, delimiter, quoting, encoding, ending):
    with open("map.txt", "w", encoding=encoding, newline="") as file:
        writer = csv.writer(file, delimiter=delimiter, quoting=quoting, lineterminator=ending)
        writer.writerows((name, label) for label, name in enumerate(names))
    assert maps.read(tmp_path / "map.txt") == [tmp_path / os.fsdecode(name.encode()) for name in names]


def test_a_picture_is_no_map_file(tmp_path):
    with pytest.raises(UserError, match="not a text file"):
        listing.training_files(save(tmp_path / "a.png", picture(0)))


def test_a_locked_folder_and_looping_links_cost_only_themselves():
    picture_folder(Path("data/good"), 2)
    picture_folder(Path("beside"), 1)
    os.mkdir("data/locked", 0)
    for name, target in {"self": "self", "up": "..", "good/ping": "pong", "good/pong": "ping"}.items():
        Path("data", name).symlink_to(target)
    said = run("classify.clean", "data", prefix=AS_ANYONE)
    assert "2 good, 3 unreadable" in said.out and "data/locked cannot be read" in said.err


def test_a_pipe_in_a_map_is_named_and_not_waited_for():
    os.mkfifo("pipe.png")
    Path("map.txt").write_text("pipe.png\t0\n/dev/zero\t0\n")
    for path in maps.read(Path("map.txt")):
        with pytest.raises(BadPicture, match="is not a file"):
            images.read(path)


def test_a_scrapers_folder_means_its_map_at_any_depth():
    save(Path("photos/one.png"), portrait(0))
    run("scraping", "--photos", "photos", "--out", "all/deep/scraped")
    own = save(Path("all/own.png"), portrait(30))
    assert listing.training_files(Path("all")) == [*listing.files_in(Path("all/deep/scraped/faces")), own]
    assert "of 2 pictures had one" in run("scraping", "--photos", "all", "--out", "again").out

    Path("all/deep/scraped", maps.NAME).unlink()
    for source in ("all", "all/deep/scraped"):
        with pytest.raises(UserError, match="finish it with .* --out all/deep/scraped"):
            listing.training_files(Path(source))
    run("scraping", "--photos", "all", "--out", "all/deep/scraped")  # its own folder is no input
    assert len(listing.training_files(Path("all/deep/scraped"))) == 4


def test_only_our_own_grid_is_no_picture():
    kept = ["ours/000000.png", "theirs/cat.png", "theirs/grid.png"]
    for name in (*kept, "ours/grid.png", "neighbours-001.png"):
        save(Path(name), picture(0))
    assert list(map(str, listing.files_in(Path()))) == kept
