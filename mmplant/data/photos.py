"""Find photos and decode them upright."""

import io
import warnings
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import simplejpeg
from PIL import Image, ImageOps
from PIL.Image import open as open_image

from mmplant.data.files import FileError, read_file, walk
from mmplant.errors import InputError

MAX_PIXELS = 160_000_000
HEIC_SUFFIXES = (".heic", ".heif")
PHOTO_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".tif", ".tiff", ".bmp"),
    *HEIC_SUFFIXES,
)
_TOO_LARGE = f"it has over {MAX_PIXELS // 10**6} megapixels; scale it down or cut it up"
_ORIENTATION_TAG = 0x0112

# Naming the decoders keeps the rest, such as PostScript, away from untrusted files.
_FORMATS = ["JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF"]
if find_spec("pillow_heif"):
    import pillow_heif

    pillow_heif.register_heif_opener()
    _FORMATS.append("HEIF")

# MAX_PIXELS is the limit; Pillow would warn about photos well within it.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class Decoded(NamedTuple):
    pixels: np.ndarray
    size: tuple[int, int]
    orientation: int


def find_photos(paths: Iterable[Path]) -> list[Path]:
    """Files as given, and the photos below each folder in sorted order."""
    found: list[Path] = []
    for path in map(Path, paths):
        if path.is_dir():
            found += [path / name for name in walk(path) if name.lower().endswith(PHOTO_SUFFIXES)]
        elif path.exists():
            found.append(path)
        else:
            raise InputError(f"{path} does not exist. Give a photo or a folder of photos.")
    return list(dict.fromkeys(found))


def read_photo(
    source: Path | bytes, min_side: int | None = None, *, longest: bool = True
) -> tuple[np.ndarray, tuple[int, int]]:
    """Upright BGR uint8 (H, W, 3) pixels, and the (width, height) of the full upright photo.

    With `min_side`, a JPEG is decoded at 1/2, 1/4 or 1/8 size where its longest side (or its
    shortest, with `longest=False`) then still has `min_side` pixels.
    """
    data = source if isinstance(source, bytes) else read_file(source)
    return decode(data, source, min_side, longest)[:2]


def decode(data: bytes, source: Path | bytes, min_side: int | None, longest: bool) -> Decoded:
    """Decode a file's bytes; `source` names it in errors."""
    try:
        with open_image(io.BytesIO(data), formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            orientation = _orientation(image)
            if image.format in ("JPEG", "MPO") and image.mode in ("RGB", "L"):
                pixels = _decode_jpeg(data, image.size, min_side, longest)
                if pixels is not None:
                    size = (image.height, image.width) if orientation > 4 else image.size
                    return Decoded(_turn_upright(pixels, orientation), size, orientation)
            image.load()
            if orientation != 1:
                ImageOps.exif_transpose(image, in_place=True)
            return Decoded(_to_bgr(image), image.size, orientation)
    except Image.DecompressionBombError:
        raise FileError(source, _TOO_LARGE) from None
    except Image.UnidentifiedImageError:
        reason = "it is not a JPEG, PNG, WebP, TIFF, BMP or HEIC photo, or it is damaged"
        if data[4:8] == b"ftyp" and "HEIF" not in _FORMATS:
            reason = "HEIC photos need `pip install 'mmplant[heic]'`"
        raise FileError(source, reason if data else "the file is empty") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError) as error:
        raise FileError(source, f"it is cut short or damaged ({error})") from error


def _orientation(image: Image.Image) -> int:
    try:
        value = image.getexif().get(_ORIENTATION_TAG)
    except SyntaxError:  # Viewers show a photo with broken EXIF as it is stored.
        return 1
    return int(value) if value in range(1, 9) else 1  # type: ignore[arg-type]


def _decode_jpeg(
    data: bytes, size: tuple[int, int], min_side: int | None, longest: bool
) -> np.ndarray | None:
    side = max(size) if longest else min(size)
    factor = next((f for f in (8, 4, 2) if min_side and side // f >= min_side), 1)
    width, height = (-(-length // factor) if factor > 1 else 0 for length in size)
    try:
        return simplejpeg.decode_jpeg(data, "bgr", min_width=width, min_height=height)
    except ValueError as error:
        if any(fault in str(error).lower() for fault in ("premature end", "bad huffman")):
            raise
        return None  # A harmless oddity, such as the padding that some phones write.


def _turn_upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    if orientation > 4:
        pixels = cv2.transpose(pixels)
    flip = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}.get(orientation)
    return pixels if flip is None else cv2.flip(pixels, flip)


def _to_bgr(image: Image.Image) -> np.ndarray:
    if image.mode[0] in "IF":  # Pillow would clip deep grey photos to white.
        grey = np.asarray(image, np.float32)
        top = next((top for top in (1, 255) if image.mode == "F" and grey.max() <= top), 65535)
        return cv2.cvtColor(cv2.convertScaleAbs(grey, alpha=255 / top), cv2.COLOR_GRAY2BGR)
    rgb = image if image.mode == "RGB" else image.convert("RGBA" if image.mode == "P" else "RGB")
    return cv2.cvtColor(np.asarray(rgb), cv2.COLOR_RGB2BGR)
