"""Put annotated boxes on the pixels of the upright photo."""

import math

from mmplant.data.formats.tree import Box, Entry
from mmplant.data.scan import Scan

Corners = tuple[float, float, float, float]
MIN_INSIDE = 0.5  # of a box's area


def frame_of(entry: Entry, scan: Scan) -> tuple[float, float, int]:
    """Width and height of the frame that the boxes are in, and the EXIF turn that it needs."""
    if entry.fractions:
        size = entry.size
        stored = size and scan.orientation > 4 and (size[0] > size[1]) != (scan.width > scan.height)
        return 1, 1, scan.orientation if stored else 1
    frames = [(scan.width, scan.height, 1)]
    if scan.orientation > 4:
        frames.append((scan.height, scan.width, scan.orientation))
    if entry.size is None:
        fitting = (
            (width, height, turn)
            for width, height, turn in frames
            if all(box.x2 <= 1.02 * width and box.y2 <= 1.02 * height for box in entry.boxes)
        )
        return next(fitting, frames[0])
    for width, height, turn in frames:
        # The same shape at another size: the photo was scaled after it was labelled.
        if math.isclose(entry.size[0] * height, entry.size[1] * width, rel_tol=0.02):
            return *entry.size, turn
    raise ValueError(
        f"it gives {entry.photo} a size of {entry.size[0]:g}x{entry.size[1]:g}, but the photo is "
        f"{scan.width}x{scan.height}; correct the size or restore the photo"
    )


def place(box: Box, frame: tuple[float, float, int], width: int, height: int) -> Corners:
    """The box clipped, in pixels of the upright `width` x `height` photo."""
    _, x1, y1, x2, y2, _ = box
    w, h, turn = frame
    if not math.isfinite(x1 + y1 + x2 + y2):
        raise ValueError("the box has a value that is not a number")
    area = (x2 - x1) * (y2 - y1)
    if x2 <= x1 or y2 <= y1:
        raise ValueError("the box is empty: its width or height is not above 0")
    if x1 < 0 or y1 < 0 or x2 > w or y2 > h:
        x1, y1, x2, y2 = max(x1, 0), max(y1, 0), min(x2, w), min(y2, h)
        if x2 <= x1 or (x2 - x1) * (y2 - y1) < MIN_INSIDE * area:
            raise ValueError(f"the box lies mostly outside the {width}x{height} photo")
    if turn > 4:
        x1, y1, x2, y2, w, h = y1, x1, y2, x2, h, w
    if turn in (2, 3, 6, 7):
        x1, x2 = w - x2, w - x1
    if turn in (3, 4, 7, 8):
        y1, y2 = h - y2, h - y1
    x1, y1, x2, y2 = x1 * width / w, y1 * height / h, x2 * width / w, y2 * height / h
    if x2 - x1 < 0.01 or y2 - y1 < 0.01 or (x2 <= 1 and y2 <= 1):
        raise ValueError("the box is empty: it is far smaller than a pixel, or is not in pixels")
    return x1, y1, x2, y2
