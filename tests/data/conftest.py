import json
from xml.sax.saxutils import escape

import cv2
import numpy as np
import pytest
from PIL import Image


class Disk:
    """Writes small datasets below one folder."""

    def __init__(self, root):
        self.root, self._seed = root, 0

    def picture(self, seed=None, size=(100, 80)):
        """A smooth picture that is unlike any with another seed."""
        self._seed += 1
        random = np.random.RandomState(10_000 + self._seed if seed is None else seed)
        cells = random.randint(30, 200, (14, 14, 3), np.uint8)
        return Image.fromarray(cv2.resize(cells, size, interpolation=cv2.INTER_CUBIC))

    def path(self, name):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        return self.root / name

    def photo(self, name, picture=None, orientation=None):
        exif = Image.Exif()
        if orientation:
            exif[0x0112] = orientation
        (picture or self.picture()).save(self.path(name), exif=exif, quality=92)
        return self.root / name

    def text(self, name, text, encoding="utf-8"):
        self.path(name).write_bytes(text.encode(encoding))
        return self.root / name

    def yolo(self, split, name, rows="0 0.3 0.5 0.4 0.5\n", picture=None):
        if not (self.root / "classes.txt").exists():
            self.text("classes.txt", "rust\nspot\n")
        self.text(f"{split}/labels/{name}.txt", rows)
        return self.photo(f"{split}/images/{name}.jpg", picture)

    def yolo_set(self, **counts):
        for split, count in counts.items():
            for i in range(count):
                self.yolo(split, f"{split}{i}", f"{i % 2} 0.3 0.5 0.4 0.5\n")
        return self.root

    def voc(self, name, boxes, size=(100, 80), filename=""):
        objects = "".join(
            f"<object><name>{escape(label)}</name><bndbox><xmin>{x1}</xmin><ymin>{y1}</ymin>"
            f"<xmax>{x2}</xmax><ymax>{y2}</ymax></bndbox></object>\n"
            for label, x1, y1, x2, y2 in boxes
        )
        size = f"<size><width>{size[0]}</width><height>{size[1]}</height></size>"
        self.text(
            name, f"<annotation><filename>{filename}</filename>\n{size}{objects}</annotation>"
        )

    def coco(self, name, photos, categories):
        """`photos` maps a file name to (category id, x, y, w, h) rows."""
        rows = [(i, row) for i, boxes in enumerate(photos.values()) for row in boxes]
        document = {
            "images": [{"id": i, "file_name": file} for i, file in enumerate(photos)],
            "annotations": [
                {"id": n, "image_id": i, "category_id": row[0], "bbox": row[1:]}
                for n, (i, row) in enumerate(rows)
            ],
            "categories": [{"id": i, "name": label} for i, label in categories.items()],
        }
        return self.text(name, json.dumps(document, ensure_ascii=False, indent=1))


@pytest.fixture
def disk(tmp_path):
    return Disk(tmp_path / "set")


@pytest.fixture
def contents():
    """A dataset as {split: {file name: [(class, x1, y1, x2, y2)]}}."""

    def rows(dataset, photo):
        boxes = photo.boxes.astype(float).round(2).tolist() or [()] * len(photo.labels)
        return [(dataset.classes[i], *box) for i, box in zip(photo.labels, boxes, strict=True)]

    return lambda dataset: {
        split: {photo.path.name: rows(dataset, photo) for photo in photos}
        for split, photos in dataset.splits.items()
    }
