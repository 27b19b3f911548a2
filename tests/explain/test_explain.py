import json

import cv2
import numpy as np
import pytest
import torch
from PIL import Image

import mmplant
from mmplant import InputError, cli
from mmplant.data.read import read_dataset
from mmplant.engine.card import ModelCard
from mmplant.explain import heat
from mmplant.explain.heat import Explainer
from mmplant.explain.network import Network
from mmplant.explain.targets import Choice


@pytest.fixture(scope="module")
def explainer(detector):
    return Explainer(detector, "cpu")


@pytest.fixture(scope="module")
def photo(leaves):
    return max(read_dataset(leaves).splits["train"], key=lambda photo: len(photo.labels))


def peak(result, size):
    y, x = np.unravel_index(result.heat.argmax(), result.heat.shape)
    return (np.array([x, y]) + 0.5) * size / result.heat.shape[::-1]


def within(point, boxes, margin):
    return ((boxes[:, :2] - margin <= point) & (point <= boxes[:, 2:] + margin)).all(1).any()


@pytest.mark.parametrize("method", ["gradcam", "layercam"])
@pytest.mark.parametrize("size", [(192, 192), (192, 130), (110, 192)])
def test_heat_lies_on_the_lesions_of_a_photo_of_any_shape(explainer, photo, size, method, tmp_path):
    # Stored on its side, as a phone does.
    stored = Image.open(photo.path).crop((0, 0, *size)).transpose(Image.Transpose.ROTATE_90)
    (exif := Image.Exif())[0x0112] = 6
    stored.save(tmp_path / "leaf.jpg", exif=exif, quality=95)
    (result,) = explainer.explain(tmp_path / "leaf.jpg", methods=[method], choice=Choice(conf=0.1))
    assert result.heat.shape[::-1] == explainer.card.sizing.scaled_size(*size)
    assert result.heat.max() == 1
    assert within(peak(result, size), photo.boxes, 4)


def test_a_box_or_a_class_can_be_chosen(explainer, photo):
    def explain(**choice):
        return explainer.explain(photo.path, choice=Choice(**{"conf": 0.05, **choice}))[0]

    everything = explain().found
    for rank in (1, 2):
        result = explain(box=rank)
        assert (result.found.boxes == everything.boxes[rank - 1]).all()
        assert within(peak(result, np.array(result.heat.shape[::-1])), result.found.boxes, 4)
    label = everything.labels[0]
    assert set(explain(label=explainer.card.classes[label].upper()).found.labels) == {label}
    nothing = explain(conf=1)
    assert not nothing.heat.any()
    assert nothing.target.startswith("no box")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (dict(layers=["backbone.stages.p"]), "backbone.stages.p5"),
        (dict(methods=["eigencam"]), "gradcam or layercam"),
        (dict(choice=Choice(label="rust")), "synthetic brown spot"),
        (dict(choice=Choice(box=0)), "--box"),
    ],
)
def test_refusals(explainer, photo, options, message):
    with pytest.raises(InputError, match=message):
        explainer.explain(photo.path, **options)


@pytest.mark.parametrize("name", ["yolov10-n", "retinanet-r50", "faster-rcnn-r50"])
def test_other_detectors_give_heat(name, build, photo, monkeypatch):
    torch.manual_seed(0)
    network = Network.__new__(Network)
    few = {"model.test_cfg.rpn.max_per_img": 20} if "rcnn" in name else {}
    network.model, network.device = build(name, **few).eval().requires_grad_(False), "cpu"
    network.card = ModelCard(name, "detection", list("abc"), 64, {}, "")
    monkeypatch.setattr(heat, "Network", lambda *args: network)
    choice = Choice(conf=0)
    results = Explainer("").explain(photo.path, methods=["layercam", "gradcam"], choice=choice)
    assert results[0].heat.max() == 1
    assert all(np.isfinite(result.heat).all() for result in results)


def test_models_and_layers_side_by_side(detector, photo, tmp_path, capsys):
    (photos := tmp_path / "photos").mkdir()
    cv2.imwrite(str(photos / "wide.png"), cv2.imread(str(photo.path))[:120])
    (photos / "broken.jpg").write_text("no photo")
    command = ["explain", str(detector.folder), str(photos), "--out", str(out := tmp_path / "out")]
    command += ["--layer", "backbone.stages.p3", "neck", "--compare", f"{detector.folder}/last.pth"]
    assert cli.main(command) == 0
    broken, wide = json.loads((out / "explain.json").read_text())["photos"]
    assert "broken.jpg" in broken["error"]
    assert len({(entry["model"], entry["layer"]) for entry in wide["maps"]}) == 4
    assert {Image.open(out / entry["file"]).size for entry in wide["maps"]} == {(192, 120)}
    assert Image.open(out / "side-by-side/wide.png.jpg").width > 5 * 480
    assert cli.main(command) == 1
    assert "already exists" in capsys.readouterr().err


def test_a_classifier_shows_its_lesion_and_its_prototypes_photos(tmp_path):
    rng = np.random.default_rng(0)

    def write(path, colour, x, width=64):
        pixels = cv2.resize(rng.integers(90, 130, (12, 12, 3), np.uint8), (width, 64))
        path.parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(path), cv2.circle(pixels, (x, int(rng.integers(20, 44))), 12, colour, -1))

    for split, count in {"train": 6, "val": 2}.items():
        for name, colour in {"blue": (255, 0, 0), "red": (0, 0, 255)}.items():
            for number in range(count):
                write(
                    tmp_path / f"data/{split}/{name}/{split}{number}.png", colour, 14 + 7 * number
                )
    small = dict(epochs=12, img_size=64, batch_size=6, device="cpu", report=False, keep_split=True)
    small["cfg_options"] = {"train_cfg.val_interval": 12}
    run = mmplant.train("imnm", tmp_path / "data", work_dir=tmp_path / "run", **small)
    write(photo := tmp_path / "wide.png", (0, 0, 255), 76, width=96)
    (result,) = Explainer(run).explain(photo)
    assert result.target.startswith("red")
    assert peak(result, np.array([96, 64]))[0] == pytest.approx(76, abs=20)

    assert cli.main(["explain", str(run.folder), str(photo), "--out", str(tmp_path / "out")]) == 0
    nearest = json.loads((tmp_path / "out/explain.json").read_text())["prototypes"]["imnm"]
    for name, photos in nearest.items():
        assert photos[0]["label"] == name
        assert all("train" in entry["image"].rpartition("data")[2] for entry in photos)
    assert (tmp_path / "out/prototypes/model-1.1.jpg").exists()
