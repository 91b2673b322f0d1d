"""The scraper's face crops, from photos on disk."""
import os
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from scraping import faces
from support.pictures import images, listing
from tests.helpers import cat, contents, picture, portrait, refused, run, save


def test_own_photos_sideways_and_large_and_weeding():
    tags = Image.Exif()
    tags[0x0112] = 6
    save(Path("photos/sideways.JPG"), np.rot90(portrait(0)), exif=tags.tobytes())
    save(Path("photos/deep/large.jpg"), cv2.resize(portrait(30), (3000, 3000)))
    save(Path("photos/none.png"), picture(0))
    before = contents(Path("photos"))
    assert "2 of 3 pictures had one" in run("scraping", "--photos", "photos", "--out", "out").out
    originals = [path for path in Path("out/faces").iterdir() if "mirror" not in path.name]
    assert max(len(images.read(path)) for path in originals) > 1000  # cropped from the whole photo

    originals[0].unlink()
    for flags in ([], ["--photos", "photos"]):
        run("scraping", *flags, "--out", "out")
        assert sorted(Path("out/faces").iterdir()) == sorted(listing.training_files(Path("out")))
        assert len(os.listdir("out/faces")) == 2 * len(originals) - 2
    assert "--margin 0" in refused("scraping", "--photos", "photos", "--out", "out", "--margin", 0.2)
    assert contents(Path("photos")) == before

    run("scraping", "--photos", "out/faces", "--out", "again")
    assert len(Path("again/journal.jsonl").read_text().splitlines()) == len(originals) - 1


def test_cats_faces_are_cropped_and_the_folder_stays_one_of_cats():
    save(Path("photos/cat.png"), cat(0))
    save(Path("photos/person.png"), portrait(0))
    run("scraping", "--photos", "photos", "--subject", "cat", "--out", "out")
    save(Path("photos/later.png"), cat(1))
    assert "2 of 3 pictures had one" in run("scraping", "--photos", "photos", "--out", "out").out
    cats = {faces.face_stem(images.digest(Path(f"photos/{name}.png")), 1) for name in ("cat", "later")}
    assert {path.stem for path in Path("out/faces").iterdir() if "mirror" not in path.name} == cats
    assert "have --subject cat" in refused("scraping", "--subject", "person", "--out", "out")


def test_a_margin_stays_square_and_inside_the_photo():
    photo = np.arange(100 * 80).reshape(100, 80)
    np.testing.assert_array_equal(faces.crop(photo, (30, 40, 20), 0.25), photo[35:65, 25:55])
    np.testing.assert_array_equal(faces.crop(photo, (0, 75, 20), 0.5), photo[60:, :40])
    assert faces.crop(photo, (30, 40, 20), 2).shape == (80, 80)
