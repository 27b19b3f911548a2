import mmap
from collections.abc import Callable, Sequence

import numpy as np


class PixelCache:
    """Scaled photos in one block of at most `budget` bytes, filled as they are first asked for.

    Forked loader workers share the block. Photos beyond the budget are read every time, since
    under shuffling no eviction rule beats keeping a fixed set.
    """

    def __init__(self, sizes: Sequence[tuple[int, int]], budget: int) -> None:
        self.sizes, self.budget = sizes, budget
        self.offsets = np.cumsum([0, *(3 * width * height for width, height in sizes)])
        self.count = int(np.searchsorted(self.offsets, budget, "right")) - 1
        block = np.frombuffer(mmap.mmap(-1, int(self.offsets[self.count]) + self.count + 1), "u1")
        self.filled, self.pixels = block[: self.count], block[self.count :]

    def get(self, index: int, read: Callable[[], np.ndarray]) -> np.ndarray:
        """The (H, W, 3) pixels, which must not be written to."""
        if index >= self.count:
            return read()
        width, height = self.sizes[index]
        slot = self.pixels[self.offsets[index] : self.offsets[index + 1]].reshape(height, width, 3)
        if not self.filled[index]:
            slot[:] = read()
            self.filled[index] = 1
        slot.flags.writeable = False
        return slot

    def __reduce__(self) -> tuple:
        # Where workers are spawned, as on Windows, each of up to eight gets a block of its own.
        return PixelCache, (self.sizes, self.budget // 8)
