import pickle
import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from mmplant.data.files import MAX_BYTES, atomic_write, spreadsheet_text
from mmplant.data.photos import find_photos, read_photo
from mmplant.errors import InputError


def distance(pixels, picture):
    assert pixels.dtype == np.uint8 and pixels.flags.c_contiguous and pixels.flags.writeable
    return np.abs(pixels[..., ::-1].astype(int) - np.asarray(picture.convert("RGB"))).mean()


@pytest.mark.parametrize(
    "name",
    "RGB.JPG L.jpg CMYK.jpg RGBA.png LA.png P.png RGB.webp CMYK.tif RGB.bmp RGB.heic".split(),  # noqa: SIM905
)
def test_colour_modes_and_formats(disk, name):
    if name.endswith("heic"):
        pytest.importorskip("pillow_heif")
    picture = disk.picture(size=(300, 200)).convert(name.split(".")[0])
    picture.save(disk.path(f"叶 {name}"), quality=95) if "tif" not in name else picture.save(
        disk.path(f"叶 {name}")
    )
    pixels, size = read_photo(disk.root / f"叶 {name}")
    assert size == (300, 200) and distance(pixels, picture) < 4


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_sixteen_bits(disk, suffix, mode):
    picture = disk.picture().convert(mode)
    deep = np.asarray(picture.convert("RGB"))[..., ::-1].astype(np.uint16) * 257
    data = cv2.imencode(suffix, deep[..., 0] if mode == "L" else deep)[1].tobytes()
    assert distance(read_photo(data)[0], picture) < 0.01


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_turns_the_photo_upright(disk, suffix, orientation):
    picture = disk.picture(size=(300, 200))
    picture.getexif()[0x0112] = orientation
    picture.save(disk.path(f"a.{suffix}"), exif=picture.getexif())
    upright = ImageOps.exif_transpose(picture)
    pixels, size = read_photo(disk.root / f"a.{suffix}")
    assert size == upright.size and distance(pixels, upright) < 6


@pytest.mark.parametrize(
    ("min_side", "longest", "shape"),
    [
        (100, True, (51, 101)),
        (101, True, (101, 201)),
        (101, False, (202, 402)),
        (900, True, (403, 803)),
    ],
)
def test_reduced_decoding_keeps_the_least_side(disk, min_side, longest, shape):
    file = disk.photo("a.jpg", disk.picture(size=(803, 403)))
    pixels, size = read_photo(file, min_side, longest=longest)
    assert (pixels.shape[:2], size) == (shape, (803, 403))


def test_harmless_padding_in_a_jpeg_is_read(disk):
    data = disk.photo("a.jpg").read_bytes()
    padded = data.replace(b"\xff\xda", b"\0\0\0\xff\xda", 1)
    assert np.abs(read_photo(padded)[0].astype(int) - read_photo(data)[0]).max() <= 2


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "bmp"])
@pytest.mark.parametrize("share", [0, 0.01, 0.7])
def test_a_photo_cut_short_is_refused(disk, suffix, share):
    file = disk.photo(f"a.{suffix}")
    file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])
    with pytest.raises(InputError, match=rf"a\.{suffix}") as caught:
        read_photo(file, 8)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


@pytest.mark.parametrize("side", [13_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(disk, side):
    Image.new("L", (1, 1)).save(disk.path("a.png"))
    data = bytearray((disk.root / "a.png").read_bytes())
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with pytest.raises(InputError, match="160 megapixels"):
        read_photo(bytes(data))


def test_too_large_a_file_is_refused_unread(disk):
    with disk.path("a.jpg").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(InputError, match="1 GB"):
        read_photo(disk.root / "a.jpg")


def test_find_photos_skips_litter_and_link_loops(disk):
    for name in ("b/2.JPG", "a.png", "._a.png", "__MACOSX/a.png", ".DS_Store", "notes.txt"):
        disk.text(name, "")
    (disk.root / "b/loop").symlink_to(disk.root)
    assert find_photos([disk.root, disk.root / "a.png"]) == [
        disk.root / "a.png",
        disk.root / "b/2.JPG",
    ]
    with pytest.raises(InputError, match="does not exist"):
        find_photos([disk.root / "nothing"])


def test_a_failed_write_keeps_the_old_file(disk):
    file = disk.text("a.json", "old")
    with pytest.raises(KeyError), atomic_write(file) as output:
        output.write(b"new")
        raise KeyError
    assert file.read_text() == "old" and list(disk.root.iterdir()) == [file]


def test_spreadsheet_text():
    cells = ["=1+1", " @x", "-a", "\tb", "rust", -1.5]
    assert [*map(spreadsheet_text, cells)] == ["'=1+1", "' @x", "'-a", "'\tb", "rust", -1.5]
