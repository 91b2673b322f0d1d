"""The picture reader."""
import io
import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, strategies
from PIL import Image, ImageCms

from support.pictures import images, webp
from support.pictures.errors import BadPicture
from support.pictures.store import ArrayStore
from tests.helpers import picture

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


def chunk(name, body):
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))


def png(width, height, depth, colour, rows, transparent=b""):
    return b"".join([b"\x89PNG\r\n\x1a\n",
                     chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, colour, 0, 0, 0)),
                     chunk(b"tRNS", transparent) if transparent else b"",
                     chunk(b"IDAT", zlib.compress(rows)), chunk(b"IEND", b"")])


def riff(name, body):
    return name + struct.pack("<I", len(body)) + body + bytes(len(body) % 2)


def extended_webp(flags, array, *chunks):
    size = b"".join((side - 1).to_bytes(3, "little") for side in array.shape[1::-1])
    frame = encoded(Image.fromarray(array), "WEBP", lossless=True)[12:]
    body = b"".join(make(size, frame) for make in chunks)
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
    with pytest.raises(BadPicture):
        read(data[:int(share * len(data))])


def with_segment(jpeg, marker, body):
    return jpeg[:20] + marker + struct.pack(">H", len(body) + 2) + body + jpeg[20:]  # after JFIF's


@pytest.mark.filterwarnings("ignore")
@given(strategies.binary(max_size=60), strategies.sampled_from([b"", b"II*\0\x08\0\0\0", exif(1)[6:16]]),
       strategies.sampled_from([{}, {"dpi": (72, 72)}]))
def test_no_junk_in_its_metadata_spoils_a_picture(junk, head, options):
    jpeg = encoded(Image.fromarray(UPRIGHT), "JPEG", **options)
    for data in (with_segment(jpeg, b"\xff\xe1", b"Exif\0\0" + head + junk),
                 with_segment(jpeg, b"\xff\xe2", b"MPF\0" + head + junk)):
        np.testing.assert_array_equal(read(data), read(jpeg))
    np.testing.assert_array_equal(read(encoded(Image.fromarray(UPRIGHT), "PNG", exif=head + junk)), UPRIGHT)


def test_exif_with_its_header_twice_still_turns_the_picture():
    data = encoded(Image.fromarray(STORED[6]), "JPEG", exif=b"Exif\0\0" + exif(6), quality=98, subsampling=0)
    assert np.abs(read(data) - UPRIGHT).mean() < 2


@pytest.mark.parametrize("options", [{}, {"progressive": True}])
def test_a_jpeg_may_lack_its_end_marker_and_nothing_else(options):
    data = encoded(Image.fromarray(picture(0, 96, 80)), "JPEG", **options)
    for lacking in (1, 2):
        np.testing.assert_array_equal(read(data[:-lacking]), read(data))
    for lacking in range(6, len(data)):
        with pytest.raises(BadPicture):
            read(data[:-lacking])


def test_a_jpeg_cut_off_at_a_restart_marker_is_still_truncated():
    data = cv2.imencode(".jpg", picture(0, 96, 80), [cv2.IMWRITE_JPEG_RST_INTERVAL, 2])[1].tobytes()
    with pytest.raises(BadPicture, match="truncated"):
        read(data[:data.rindex(b"\xff\xd3")])


@pytest.mark.parametrize("name, head", [(b"zTXt", b"XML\0\0"), (b"iTXt", b"XML\0\1\0\0\0"),
                                        (b"iCCP", b"x\0\0")])
def test_large_metadata_and_no_end_chunk(name, head):
    data = encoded(Image.fromarray(UPRIGHT), "PNG")
    large = chunk(name, head + zlib.compress(b"<a/>" * 10 ** 6))
    np.testing.assert_array_equal(read(data[:33] + large + data[33:-12]), UPRIGHT)


def test_a_heic_whose_metadata_describes_two_images_as_an_iphones_hdr_does():
    read(encoded(Image.fromarray(UPRIGHT), "PNG"))  # registers HEIF
    original, extra = Image.fromarray(picture(0, 128, 96)), Image.new("RGB", (64, 64))
    extra.info["exif"] = exif(1)
    data = bytearray(encoded(original, "HEIF", save_all=True, append_images=[extra] * 2, exif=exif(1)))
    # Three references of 14 bytes become one to two images, and a box that readers pass over.
    at = data.index(b"\0\0\0\x0ecdsc")
    item, first, second = data[at + 8:at + 10], data[at + 12:at + 14], data[at + 26:at + 28]
    data[at:at + 42] = (b"\0\0\0\x10cdsc" + item + b"\0\2" + first + second
                        + b"\0\0\0\x1askip" + item + struct.pack(">8H", 7, *range(200, 207)))
    assert np.abs(read(bytes(data)) - np.asarray(original)).mean() < 12


@pytest.mark.parametrize("tags", [{254: 1}, {50706: b"\1\4\0\0"}])
def test_a_raw_files_preview_is_not_taken_for_the_photo(tags):
    with pytest.raises(BadPicture, match="raw file"):
        read(encoded(Image.fromarray(UPRIGHT), "TIFF", tiffinfo=tags))


LEVELS = np.linspace(0, 1, 300, dtype=np.float32).reshape(15, 20)


@pytest.mark.parametrize("ending", [".png", ".tif"])
@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize("colours", [[1], [1, 0.5, 0.25]])
def test_fewer_bits_in_sixteen(ending, bits, colours):
    shown = LEVELS[..., None] * colours
    data = cv2.imencode(ending, np.rint(shown[..., ::-1] * (2 ** bits - 1)).astype(np.uint16))[1].tobytes()
    assert np.abs(read(data) - 255 * shown).max() < 1.5


@pytest.mark.parametrize("stored, shown", [
    (LEVELS * 1.02, np.minimum(LEVELS * 1.02, 1)), (LEVELS * 2 - 1, LEVELS), (LEVELS * 255, LEVELS),
    (LEVELS / 2, LEVELS / 2), (np.uint16(LEVELS * 20) * 257, np.uint8(LEVELS * 20) / 255)])
def test_float_pictures_and_dark_ones(stored, shown):
    assert np.abs(read(encoded(Image.fromarray(stored), "TIFF"))[..., 0] - 255 * shown).max() < 1


@pytest.mark.parametrize("stored", [LEVELS * 6, LEVELS - 0.2, LEVELS * 9000, LEVELS * np.nan,
                                    np.uint16(LEVELS * 6000), np.int32(LEVELS * 3000) - 1000])
def test_a_range_that_could_mean_two_things_is_named(stored):
    with pytest.raises(BadPicture, match="no clear range"):
        read(encoded(Image.fromarray(stored), "TIFF"))


@pytest.mark.filterwarnings("ignore")
def test_500_megapixels_are_refused_unread():
    with pytest.raises(BadPicture, match="more than 250 megapixels"):
        read(png(25_000, 20_000, 8, 2, bytes(100)))


def test_a_wide_picture_is_cropped_and_not_squashed():
    wide = np.zeros((20, 60, 3), np.uint8)
    wide[:, 20:40] = 200
    assert (images.square(wide, 8) == 200).all()


def test_the_store_gives_back_what_it_was_given():
    arrays = [picture(1), picture(2, 5, 7), np.arange(3.0)]
    store = ArrayStore(arrays)
    np.testing.assert_equal(list(store), arrays)
    assert store.fingerprint == ArrayStore(arrays).fingerprint != ArrayStore(arrays[::-1]).fingerprint
