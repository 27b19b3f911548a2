import shutil

import cv2
import pytest
import torch

import mmplant
from mmplant.cli import main
from mmplant.engine.add_class import add_class, estimate_prototype
from mmplant.engine.models import read_model
from mmplant.engine.weights import fill
from mmplant.errors import InputError


@pytest.fixture(scope="module")
def added(without_green, tints, tmp_path_factory):
    out = tmp_path_factory.mktemp("added") / "model"
    before = {
        file: file.read_bytes() for file in without_green.folder.glob("*.*") if file.is_file()
    }
    command = ["add-class", without_green.folder, tints / "train/green", "--name", "green"]
    assert main([*map(str, command), "--out", str(out), "--device", "cpu"]) == 0
    assert {file: file.read_bytes() for file in before} == before
    return out


def test_the_new_model_names_old_and_new_classes(added, tmp_path):
    metrics = mmplant.test(added, out=tmp_path, device="cpu")
    assert list(metrics["per_class"]) == ["blue", "red", "green"]
    assert metrics["confusion_matrix"] == [[2, 0, 0], [0, 2, 0], [0, 0, 2]]


def test_only_one_row_is_new_and_it_can_start_a_run(added, without_green, build):
    old, new = read_model(without_green.folder)[1], read_model(added)[1]
    for key, tensor in old.items():
        assert torch.equal(new[key][:2] if key.startswith("head.") else new[key], tensor)
    model = build("imnm")
    fill(model, str(added), ["blue", "green", "red"])
    assert torch.equal(model.head.prototypes, new["head.prototypes"][[0, 2, 1]])


def test_examples_are_never_scored(without_green, tints, tmp_path):
    example = shutil.copy(next((tints / "test/green").iterdir()), tmp_path / "Fältfoto 1.PNG")
    model = add_class(without_green, example, name="green", out=tmp_path / "model")
    assert mmplant.test(model, out=tmp_path / "a")["per_class"]["green"]["instances"] == 1


def test_a_photo_given_twice_counts_once(added, without_green, tints, tmp_path):
    twin = shutil.copy(next((tints / "train/green").iterdir()), tmp_path / "twin.png")
    model = add_class(
        without_green, [tints / "train/green", twin], name="green", out=tmp_path / "m", device="cpu"
    )
    assert torch.equal(*(read_model(folder)[1]["head.prototypes"] for folder in (model, added)))


def test_a_lone_checkpoint_takes_one_class_after_another(added, tmp_path):
    checkpoint = shutil.copy(added / "best.pth", tmp_path / "lone.pth")
    cv2.imwrite(str(tmp_path / "white.png"), torch.full((9, 9, 3), 255).byte().numpy())
    model = add_class(checkpoint, tmp_path / "white.png", name="vit mögel", out=tmp_path / "model")
    (prediction,) = mmplant.load(model).predict(tmp_path / "white.png")
    assert prediction.to_dict()["label"] == "vit mögel"


@pytest.mark.parametrize(
    ("photos", "name", "message"),
    [
        ("train/green", "RED ", "already knows 'RED'"),
        ("train/green", " ", "needs the new class's name"),
        ("train/green", "a\nb", "on one line"),
        ("test/red", "new", "is a copy of .* as 'red'"),
        ("missing", "new", "does not exist"),
    ],
)
def test_mistakes_are_refused_and_write_nothing(
    without_green, tints, tmp_path, photos, name, message
):
    with pytest.raises(InputError, match=message):
        add_class(without_green, tints / photos, name=name, out=tmp_path / "model")
    assert not (tmp_path / "model").exists()


def test_no_photo_and_a_damaged_one_are_refused(without_green, tmp_path):
    with pytest.raises(InputError, match="no photo in"):
        add_class(without_green, tmp_path, name="new", out=tmp_path / "model")
    (tmp_path / "bad.jpg").write_text("not a photo")
    with pytest.raises(InputError, match=r"bad\.jpg"):
        add_class(without_green, tmp_path, name="new", out=tmp_path / "model")


def test_no_folder_is_overwritten(without_green, tints):
    with pytest.raises(InputError, match="already exists"):
        add_class(without_green, tints / "train/green", name="green", out=without_green)


def test_a_model_without_prototypes_is_refused(train, tints, tmp_path):
    run = train(tmp_path / "run", "imnm-dcn", epochs=1)
    with pytest.raises(InputError, match="no prototypes"):
        add_class(run, tints / "train/green", name="new", out=tmp_path / "model")


@pytest.mark.parametrize(
    ("features", "expected"),
    [
        ([[3, 4, 0]], [3, 4, 0]),
        ([[3, 4, 0], [3, 4, 0]], [3, 4, 0]),
        ([[3, 4, 2], [3, 4, -2]], [3, 3, 0]),
        ([[3, 4, 9], [3, 4, -9]], [3, 0, 0]),
    ],
)
def test_a_prototype_shrinks_towards_the_known_ones_as_its_photos_disagree(features, expected):
    known = torch.tensor([[1.0, 0, 0], [5, 0, 0], [0, 0, 0]])
    assert estimate_prototype(torch.tensor(features).float(), known).tolist() == pytest.approx(
        expected
    )
