"""Deal groups of photos into parts, so that each part has its share of every class."""

from collections.abc import Sequence

import numpy as np

from mmplant.data.dataset import Photo


def stratify(photos: Sequence[Photo], shares: Sequence[float], seed: int) -> list[list[Photo]]:
    """One list for each share, none empty. There must be at least as many groups as shares."""
    _, group_of = np.unique([photo.group for photo in photos], return_inverse=True)
    labels = np.concatenate([photo.labels for photo in photos])
    lengths = np.array([len(photo.labels) for photo in photos])
    # Columns: each class's instances, backgrounds, photos.
    counts = np.zeros((group_of.max() + 1, labels.max(initial=0) + 3), np.float32)
    np.add.at(counts, (np.repeat(group_of, lengths), labels), 1)
    counts[:, -2], counts[:, -1] = np.bincount(group_of, lengths == 0), np.bincount(group_of)
    rarity = np.where(counts > 0, (counts > 0).sum(0), len(counts)).min(1)
    counts /= np.maximum(counts.sum(0), 1)
    # Rare classes and large groups go first, while there is still room to make up for them.
    size = np.floor(np.log2(counts.max(1)) / 2)
    order = np.lexsort((np.random.RandomState(seed % 2**32).rand(len(counts)), -size, rarity))

    share = np.array(shares, float) / sum(shares)
    filled = np.zeros((len(share), counts.shape[1]))
    part_of = np.zeros(len(counts), int)
    for group in order:
        # Sainte-Laguë: the part that would be least full halfway through taking the group.
        row = counts[group]
        part = part_of[group] = ((filled @ row + row @ row / 2) / share).argmin()
        filled[part] += row
    for part in range(len(share)):
        if part not in part_of:
            donors = order[::-1][part_of[order[::-1]] == np.bincount(part_of).argmax()]
            part_of[donors[counts[donors, -1].argmin()]] = part

    parts: list[list[Photo]] = [[] for _ in share]
    for photo, part in zip(photos, part_of[group_of].tolist(), strict=True):
        parts[part].append(photo)
    return parts
