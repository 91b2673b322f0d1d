"""The picture reader, folders and map files."""
import csv
import io
import os
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, strategies
from PIL import Image, ImageCms

from support.errors import UserError
from support.pictures import images, listing, maps, webp
from support.pictures.store import ArrayStore
from tests.helpers import picture, save

UPRIGHT = picture(0)


def encoded(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def read(data):
    return images.read(io.BytesIO(data)).astype(int)


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags.tobytes()


def png(width, height, depth, colour, rows, transparent=b""):
    def chunk(name, body):
        return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))
    return b"".join([b"\x89PNG\r\n\x1a\n",
                     chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, colour, 0, 0, 0)),
                     chunk(b"tRNS", transparent) if transparent else b"",
                     chunk(b"IDAT", zlib.compress(rows)), chunk(b"IEND", b"")])


def riff(name, body):
    return name + struct.pack("<I", len(body)) + body + bytes(len(body) % 2)


def extended_webp(flags, array, *chunks):
    size = b"".join((side - 1).to_bytes(3, "little") for side in array.shape[1::-1])
    frame = encoded(Image.fromarray(array), "WEBP", lossless=True)[12:]
    body = b"".join(chunk(size, frame) for chunk in chunks)
    return riff(b"RIFF", b"WEBP" + riff(b"VP8X", bytes([flags, 0, 0, 0]) + size) + body)


STORED = {1: UPRIGHT, 2: UPRIGHT[:, ::-1], 3: UPRIGHT[::-1, ::-1], 4: UPRIGHT[::-1],
          5: UPRIGHT.swapaxes(0, 1), 6: np.rot90(UPRIGHT), 7: UPRIGHT[::-1, ::-1].swapaxes(0, 1),
          8: np.rot90(UPRIGHT, -1)}


@pytest.mark.parametrize("orientation", STORED)
def test_exif_orientation(orientation):
    stored, tags = Image.fromarray(STORED[orientation]), exif(orientation)
    in_webp = extended_webp(8, STORED[orientation], lambda _, frame: frame + riff(b"EXIF", tags[6:]))
    for data in (encoded(stored, "PNG", exif=tags), in_webp,
                 encoded(stored, "TIFF", tiffinfo={0x0112: orientation}),
                 encoded(stored, "TIFF", tiffinfo={0x0112: orientation}, compression="tiff_lzw"),
                 encoded(stored, "JPEG", exif=tags, quality=98, subsampling=0)):
        assert np.abs(read(data) - UPRIGHT).mean() < 2


def test_an_animated_webp_gives_its_first_frame():
    data = extended_webp(2, UPRIGHT, lambda *_: riff(b"ANIM", bytes(6)),
                         lambda size, frame: riff(b"ANMF", bytes(6) + size + bytes(4) + frame))
    np.testing.assert_array_equal(read(data), UPRIGHT)


@pytest.mark.parametrize("mode, options", [("RGB", {}), ("RGB", {"lossless": True}), ("RGBA", {})])
def test_a_webp_header_gives_its_size(mode, options):
    assert webp.declared_pixels(encoded(Image.new(mode, (301, 77)), "WEBP", **options)) == 301 * 77


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "PPM", "HEIF", "AVIF"])
def test_content_decides_the_format(kind):
    read(encoded(Image.fromarray(UPRIGHT), "PNG"))  # registers HEIF and AVIF
    original = picture(0, 128, 96)
    Path("photo.jpg").write_bytes(encoded(Image.fromarray(original), kind, quality=95))
    assert np.abs(images.read(Path("photo.jpg")).astype(int) - original).mean() < 12


@pytest.mark.parametrize("data, pixels", [
    (png(2, 1, 16, 0, b"\0\x80\x80\xff\xff"), [[128] * 3, [255] * 3]),
    (png(2, 1, 16, 0, b"\0\x80\x80\x00\x01", b"\x00\x01"), [[128] * 3, [255] * 3]),
    (png(2, 1, 4, 0, b"\0\x12", b"\x00\x02"), [[17] * 3, [255] * 3]),
    (png(2, 1, 16, 2, b"\0" + b"\x10\x01" * 3 + b"\x20\x01" * 3, b"\x20\x01" * 3), [[16] * 3, [255] * 3]),
    (png(2, 1, 8, 6, b"\0" + bytes([200, 0, 0, 0, 0, 0, 0, 128])), [[255] * 3, [127] * 3]),
    (png(1, 1, 8, 4, b"\0\0\0"), [[255] * 3]),
    (encoded(Image.new("P", (1, 1)), "GIF", transparency=0), [[255] * 3]),
    (encoded(Image.new("CMYK", (1, 1), (0, 255, 255, 0)), "JPEG"), [[255, 0, 0]]),
])
def test_depth_alpha_and_ink_come_out_as_a_viewer_shows_them(data, pixels):
    np.testing.assert_allclose(read(data)[0], pixels, atol=1)


def profile_with_red_and_green_swapped():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"_XYZ").replace(b"gXYZ", b"rXYZ").replace(b"_XYZ", b"gXYZ")
    return swapped.replace("sRGB".encode("utf-16-be"), "swap".encode("utf-16-be"))


@pytest.mark.parametrize("kind, mode", [("JPEG", "RGB"), ("PNG", "RGB"), ("PNG", "RGBA"), ("PNG", "P"),
                                        ("TIFF", "RGB")])
def test_a_colour_profile_is_applied_unless_it_is_damaged(kind, mode):
    stored = Image.new("RGB", (8, 8), (204, 51, 102)).convert(mode)
    for profile, shown in [(profile_with_red_and_green_swapped(), [51, 204, 102]), (b"junk", [204, 51, 102])]:
        np.testing.assert_allclose(read(encoded(stored, kind, icc_profile=profile))[0, 0], shown, atol=3)


@given(strategies.sampled_from(["JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF"]), strategies.floats(0, 0.9))
def test_a_cut_off_file_is_a_bad_picture(kind, share):
    data = encoded(Image.fromarray(UPRIGHT), kind)
    with pytest.raises(images.BadPicture):
        read(data[:int(share * len(data))])


@pytest.mark.filterwarnings("ignore")
def test_500_megapixels_are_refused_unread():
    with pytest.raises(images.BadPicture, match="more than 250 megapixels"):
        read(png(25_000, 20_000, 8, 2, bytes(100)))


def test_a_wide_picture_is_cropped_and_not_squashed():
    wide = np.zeros((20, 60, 3), np.uint8)
    wide[:, 20:40] = 200
    assert (images.square(wide, 8) == 200).all()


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
        listing.training_files(save(tmp_path / "a.png", UPRIGHT))


def test_the_store_gives_back_what_it_was_given():
    arrays = [picture(1), picture(2, 5, 7), np.arange(3.0)]
    store = ArrayStore(arrays)
    np.testing.assert_equal(list(store), arrays)
    assert store.fingerprint == ArrayStore(arrays).fingerprint != ArrayStore(arrays[::-1]).fingerprint
