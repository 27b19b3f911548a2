"""Quantises an export on training photos, and holds it to its checkpoint on validation photos."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from mmplant.data.dataset import Dataset, Photo
from mmplant.data.scoring import scoring_set
from mmplant.engine.card import ModelCard
from mmplant.errors import InputError
from mmplant.evaluation.detection import DEFAULT_CONF
from mmplant.export.check import spread
from mmplant.export.graph import to_openvino
from mmplant.inference.predictor import Predictor
from mmplant.inference.runtimes.base import require
from mmplant.inference.runtimes.graphs import to_input
from mmplant.inference.scoring import score
from mmplant.ops.nms import Limits

MAX_LOSS = 0.01
CALIBRATION_PHOTOS, VALIDATION_PHOTOS = 128, 1000
# How many convolutions at the (start, end) of the network stay in float, fastest first. What
# follows the last one, such as box decoding, always does.
FLOAT_LAYERS = ((0, 1), (0, 3), (1, 3), (3, 6))


class Samples(NamedTuple):
    dataset: Dataset
    train: list[Photo]
    val: list[Photo]

    @classmethod
    def of(cls, root: Path, card: ModelCard, split_file: Path | None) -> "Samples":
        try:
            dataset = scoring_set(root, card.classes, ["train", "val"], split_file)
        except InputError as error:
            raise InputError(
                f"{error} INT8 needs labelled training and validation photos; give them with "
                "--data (`mmplant data split` makes the splits)."
            ) from error
        train, val = dataset.splits["train"], dataset.splits["val"]
        if dataset.task != card.task:
            raise InputError(f"{root} is a {dataset.task} set, but the model is for {card.task}.")
        if not (train and any(len(photo.labels) for photo in val)):
            raise InputError(f"INT8 needs training photos and labelled validation ones in {root}.")
        return cls(dataset, spread(train, CALIBRATION_PHOTOS), spread(val, VALIDATION_PHOTOS))

    @property
    def metric(self) -> str:
        return "mAP50_95" if self.dataset.task == "detection" else "accuracy"

    def score(self, predictor: Predictor) -> float:
        found = predictor.predict([photo.path for photo in self.val], Limits.conf)
        return score(self.dataset, self.val, found, DEFAULT_CONF)[self.metric]


def _float_nodes(graph: Any, first: int, last: int) -> set[str]:
    """The nodes that have at most `last` convolutions after them, or `first` before them."""
    ahead: dict[str, int] = {}  # for each tensor, the most convolutions on a way to an output
    depths = {}
    for node in reversed(graph.graph.node):
        depth = max(ahead.get(name, 0) for name in node.output) + (node.op_type == "Conv")
        depths[node.name] = depth
        ahead.update({name: max(ahead.get(name, 0), depth) for name in node.input})
    total = max(depths.values())
    return {name for name, depth in depths.items() if not last < depth <= total - first}


def candidates(graph: Any, kind: str, card: ModelCard, photos: list[Photo]) -> Iterator[Any]:
    """INT8 forms of an ONNX graph, in the format `kind`, each with more of it left in float."""
    logging.getLogger("torch.utils.cpp_extension").setLevel(logging.ERROR)  # NNCF imports it
    nncf = require("nncf")
    nncf.disable_logging()
    require("onnxruntime" if kind == "onnx" else "openvino")
    sizing = card.sizing
    inputs = [{"pixels": to_input(sizing.pad(sizing.read(photo.path)[0]))} for photo in photos]
    for first, last in FLOAT_LAYERS:
        source, names = graph, _float_nodes(graph, first, last)
        if kind == "openvino":  # it makes NAME/PART of some nodes
            source = to_openvino(graph)
            ours = (op.friendly_name for op in source.get_ops())
            names = {name for name in ours if {name, name.rpartition("/")[0]} & names}
        yield nncf.quantize(
            source,
            nncf.Dataset(inputs),
            preset=nncf.QuantizationPreset.MIXED,
            subset_size=len(inputs),
            # Attention is a small share of the time, and much of the error.
            ignored_scope=nncf.IgnoredScope(
                names=sorted(names), types=["MatMul", "Softmax"], validate=False
            ),
        )
