"""Find photos that show the same picture, through flips, quarter turns, resizing and brightness.

A fingerprint is a 24x24 grey thumbnail. Two photos show one scene when the fine detail of their
thumbnails correlates. They are copies when that detail also lies in the same place: a second
shot of a leaf is always a little displaced.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image

from mmplant.data.dataset import Photo
from mmplant.data.photos import Decoded

SIDE = 24
SOURCE_SIDE = 3 * SIDE  # the least that a photo is decoded at
MIN_CORRELATION = 0.8
MAX_SHIFT = 0.003  # of the photo's side
MAX_NOVELTY = 0.6  # of the detail's root mean square
_TABLES = 16
_CHUNK = 1024


def fingerprint(photo: Decoded) -> bytes:
    """The thumbnail's bytes, then one byte for the share of burnt-out pixels."""
    rows, columns = photo.pixels.shape[:2]
    # A reduced JPEG ends in a part-filled row and column, wherever EXIF has turned them to.
    factor = round(max(photo.size) / max(rows, columns))
    width, height = (side / factor for side in photo.size)
    left = columns - width if photo.orientation in (2, 3, 6, 7) else 0
    top = rows - height if photo.orientation in (3, 4, 7, 8) else 0
    grey = Image.fromarray(cv2.cvtColor(photo.pixels, cv2.COLOR_BGR2GRAY).astype(np.float32))
    box = (left, top, left + width, top + height)
    small = np.asarray(grey.resize((SIDE, SIDE), Image.Resampling.BILINEAR, box))
    small = small - small.min()
    small = cv2.convertScaleAbs(small, alpha=255 / max(float(small.max()), 8))
    unburnt = cv2.countNonZero(cv2.inRange(photo.pixels, (0, 0, 0), (245, 245, 245)))
    return small.tobytes() + bytes([round(255 * (1 - unburnt / (rows * columns)))])


def similar_pairs(photos: Sequence[Photo]) -> tuple[np.ndarray, np.ndarray]:
    """Index pairs (P, 2) that link the photos of each scene, and which pairs are copies (P,)."""
    prints = np.frombuffer(b"".join(photo.fingerprint for photo in photos), np.uint8)
    prints = prints.reshape(len(photos), SIDE * SIDE + 1)
    thumbnails, burnt = prints[:, :-1].reshape(-1, SIDE, SIDE), prints[:, -1] / 255
    sizes = np.array([(photo.width, photo.height) for photo in photos])
    pairs = _candidates(thumbnails)
    similar, copies = np.zeros((2, len(pairs)), bool)
    for start in range(0, len(pairs), _CHUNK):
        part = slice(start, start + _CHUNK)
        i, j = pairs[part].T
        correlation, shift, novel_nearby, novel = _compare(thumbnails[i], thumbnails[j])
        # Resampling can displace a copy by a pixel, and burning out highlights moves edges.
        resized = (sizes[i] != sizes[j]).any(1) / np.minimum(sizes[i], sizes[j]).min(1)
        slack = resized + 0.08 * abs(burnt[i] - burnt[j])
        similar[part] = (correlation >= MIN_CORRELATION) & (novel_nearby <= MAX_NOVELTY)
        copies[part] = (shift <= MAX_SHIFT + slack) & (novel <= MAX_NOVELTY + 150 * slack)
    return pairs[similar], copies[similar]


def _turns(side: int) -> np.ndarray:
    """(8, side²) orders of a flat thumbnail's cells, one for each flip and quarter turn."""
    cells = np.arange(side * side).reshape(side, side)
    return np.array([np.rot90(c, k).ravel() for c in (cells, cells.T) for k in range(4)])


def _neighbourhood(images: np.ndarray, combine: np.ufunc) -> np.ndarray:
    padded = np.pad(images, ((0, 0), (1, 1), (1, 1)), "edge")
    rows = combine(combine(padded[:, :-2], padded[:, 1:-1]), padded[:, 2:])
    return combine(combine(rows[..., :-2], rows[..., 1:-1]), rows[..., 2:])


def _unit(vectors: np.ndarray) -> np.ndarray:
    flat = vectors.reshape(len(vectors), -1)
    return flat / (np.linalg.norm(flat, axis=1, keepdims=True) + 1e-6)


def _detail(thumbnails: np.ndarray) -> np.ndarray:
    images = thumbnails.astype(np.float32)
    return images - _neighbourhood(images, np.add) / 9


def _softened(detail: np.ndarray) -> np.ndarray:
    """Detail in which a leaf's outline counts for no more than its veins and spots."""
    typical = abs(detail).mean((1, 2), keepdims=True)
    return detail / np.sqrt(detail**2 + typical**2 + 1)


def _candidates(thumbnails: np.ndarray) -> np.ndarray:
    """Pairs worth comparing, by cross-polytope hashing (Andoni et al. 2015).

    A photo's bucket is the random direction that it lies closest to in any of its eight turns,
    so copies tend to meet there, already turned the same way.
    """
    half, count = SIDE // 2, len(thumbnails)
    vectors = np.empty((count, half * half), np.float32)
    for start in range(0, count, _CHUNK):
        soft = _softened(_detail(thumbnails[start : start + _CHUNK]))
        soft = soft[:, ::2] + soft[:, 1::2]
        vectors[start : start + _CHUNK] = _unit(soft[..., ::2] + soft[..., 1::2])
    turns, random = _turns(half), np.random.RandomState(0)
    width = int(count**0.5) // 2 + 1
    found = [np.zeros(0, np.int64)]
    for _ in range(_TABLES):
        directions = _unit(random.randn(width, half * half).astype(np.float32))
        directions = directions[:, np.argsort(turns)].reshape(width * 8, -1).T
        chunks = np.split(vectors, range(_CHUNK, count, _CHUNK))
        bucket, turn = np.divmod(np.concatenate([(c @ directions).argmax(1) for c in chunks]), 8)
        order = np.argsort(bucket, kind="stable")
        for members in np.split(order, np.flatnonzero(np.diff(bucket[order])) + 1):
            aligned = np.empty((len(members), half * half), np.float32)
            for way, cells in enumerate(turns):
                chosen = turn[members] == way
                aligned[chosen] = vectors[members[chosen]][:, cells]
            found += [members[i] * count + members[j] for i, j in _closest_earlier(aligned)]
    return np.stack(np.divmod(np.unique(np.concatenate(found)), count), axis=1)


def _closest_earlier(vectors: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each row's three best matches above it: enough to link any number of copies."""
    found = []
    for start in range(0, len(vectors), 256):
        scores = vectors[start : start + 256] @ vectors[: start + 256].T
        scores[:, start:] *= np.tri(len(scores), k=-1, dtype=np.float32)
        rows = np.flatnonzero(scores.max(1) > MIN_CORRELATION - 0.1)
        scores, each = scores[rows], np.arange(len(rows))
        for _ in range(3 if len(rows) else 0):
            best = scores.argmax(1)
            close = scores[each, best] > MIN_CORRELATION - 0.1
            found.append((rows[close] + start, best[close]))
            scores[each, best] = 0
    return found


def _compare(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, ...]:
    """Compare pairs of thumbnails in their best turn.

    Gives correlation, displacement, and the strongest detail that the other thumbnail lacks:
    within a cell of that place, and in that very place.
    """
    turns = _turns(SIDE)
    a, b = _detail(first), _detail(second)
    soft_a, soft_b = _unit(_softened(a)), _unit(_softened(b))
    scores = np.stack([np.einsum("ij,ij->i", soft_a, soft_b.take(t, axis=1)) for t in turns], 1)
    turn = scores.argmax(1)
    b, soft_b = (np.take_along_axis(x.reshape(len(x), -1), turns[turn], 1) for x in (b, soft_b))
    shift = _displacement(soft_a.reshape(a.shape), soft_b.reshape(a.shape))
    shift -= 0.002 * (turn > 0)  # A resampler's offset does not turn with the photo.
    # Look-alike leaves each have spots that the other lacks. A copy can only lose detail.
    a, b = (abs(_unit(detail)).reshape(-1, SIDE, SIDE) * SIDE for detail in (a, b))
    nearby = _neighbourhood(a, np.maximum), _neighbourhood(b, np.maximum)
    novelty = [
        np.minimum((a - 2 * in_b).max((1, 2)), (b - 2 * in_a).max((1, 2)))
        for in_a, in_b in (nearby, (a, b))
    ]
    return scores.max(1), shift, *novelty


def _displacement(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Root mean square of the affine motion from `a` to `b` (Lucas-Kanade), in sides."""
    dy, dx = (g[:, 1:-1, 1:-1] for g in np.gradient((a + b) / 2, axis=(1, 2)))
    x = np.linspace(-(3**0.5), 3**0.5, SIDE, dtype=np.float32)[1:-1]
    terms = np.stack([g * t for g in (dx, dy) for t in (1, x, x[:, None])], 1).reshape(
        len(a), 6, -1
    )
    change = (a - b)[:, 1:-1, 1:-1].reshape(len(a), -1, 1)
    motion = np.linalg.solve(terms @ terms.transpose(0, 2, 1) + 1e-4 * np.eye(6), terms @ change)
    return np.linalg.norm(motion[..., 0], axis=1) / SIDE
