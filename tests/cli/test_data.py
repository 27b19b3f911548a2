import argparse
import json

import pytest
from PIL import Image

from mmplant.cli import main
from mmplant.cli.data import add_data_arguments, data_overrides


def data(*arguments):
    return main(["data", *map(str, arguments)])


def report(folder, capsys):
    capsys.readouterr()
    assert data("check", folder, "--json") == 0
    return json.loads(capsys.readouterr().out)


def test_check_prints_counts_and_draws(leaves, tmp_path, capsys):
    found = report(leaves, capsys)
    assert (found["task"], found["leaks"], found["problems"]) == ("detection", 0, [])
    assert {k: v["images"] for k, v in found["splits"].items()} == dict(train=32, val=7, test=5)
    assert (
        data("check", leaves, "--out", tmp_path, "--class-map", f"{found['classes'][0]}=$\\x$\x1b")
        == 0
    )
    assert "$\\x$\\x1b" in capsys.readouterr().out
    for name in ("classes", "photos", "box_centres", "box_sizes"):
        assert Image.open(tmp_path / f"{name}.png").convert("L").getextrema()[0] < 100


def test_split_and_convert(leaves, tmp_path, capsys):
    assert data("split", leaves, "--ratios", "1:1", "--out", tmp_path / "split") == 0
    assert data("convert", tmp_path / "split", "--to", "coco", "--out", tmp_path / "coco") == 0
    split, coco = report(tmp_path / "split", capsys), report(tmp_path / "coco", capsys)
    assert list(split["splits"]) == ["train", "val"] and coco["splits"] == split["splits"]
    assert (split["format"], coco["format"]) == ("yolo", "coco")


@pytest.mark.parametrize(("name", "message"), [("none", "does not exist"), (".", "no photos")])
def test_a_mistake_is_a_short_message(tmp_path, capsys, name, message):
    assert data("check", tmp_path / name) == 1
    assert message in capsys.readouterr().err


def test_only_given_options_override():
    parser = argparse.ArgumentParser()
    add_data_arguments(parser)
    assert data_overrides(parser.parse_args([])) == {}
    given = data_overrides(parser.parse_args(["--ratios", "3:1:1", "--split-seed", "0"]))
    assert given == dict(ratios=(3, 1, 1), resplit=True, split_seed=0)


def test_the_data_commands_do_not_import_torch(leaves, python):
    code = f"import sys, mmplant.cli; mmplant.cli.main(['data', 'check', {str(leaves)!r}])"
    assert python("-c", f"{code}; print('torch' in sys.modules)").endswith("False\n")
