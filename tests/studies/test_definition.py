from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmplant.engine.catalogue import catalogue
from mmplant.errors import InputError
from mmplant.studies.definition import Study, read_study, shipped_studies
from mmplant.studies.plan import make_jobs, rescale, train_options


@pytest.mark.parametrize("name", shipped_studies())
def test_a_shipped_study_names_models_of_one_task(name):
    study, tasks = read_study(name), {entry.name: entry.task for entry in catalogue()}
    assert len({tasks[row["config"]] for row in study.rows().values()}) == 1
    assert study.baseline in study.rows()
    pages = (Path(__file__).parents[2] / "docs").glob("*.md")
    assert any(f"study {name}" in page.read_text("utf-8") for page in pages)


def test_a_grid_multiplies_the_variants(tmp_path):
    (file := tmp_path / "study.py").write_text(
        "_base_ = 'mmplant::_studies/tdd-ablation.py'\n"
        "variants = ['yolo11-n', dict(config='imnm', name='mine', epochs=3)]\n"
        "grid = {'optim_wrapper.optimizer.lr': [0.1, 0.2], 'batch_size': [4]}\n"
    )
    rows = read_study(file).rows()
    assert list(rows) == [
        f"{x} lr={lr} batch_size=4" for x in ("yolo11-n", "mine") for lr in (0.1, 0.2)
    ]
    assert rows["mine lr=0.2 batch_size=4"] == dict(
        config="imnm",
        epochs=3,
        img_size=640,
        batch_size=4,
        cfg_options={"optim_wrapper.optimizer.lr": 0.2},
    )


def test_yaml_reads_a_learning_rate_as_a_number(tmp_path):
    (file := tmp_path / "study.yml").write_text("variants: [imnm]\ngrid:\n  lr: [1e-4]")
    assert read_study(file).rows()["imnm lr=1e-4"]["cfg_options"] == {"lr": 0.0001}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("variants = [", "cannot be loaded"),
        ("title = 'a'", "lists no `variants`"),
        ("variants = 'imnm'", "must be of type list"),
        ("variants = [3]", "must be a dict"),
        ("variants = [dict(name='a')]", "names no `config`"),
        ("variants = ['imnm', 'imnm']", "`name` of its own"),
        ("variants = ['imnm']; seed = 1", "seed is no setting"),
        ("variants = [dict(config='imnm', split_seed=1)]", "split_seed is no setting"),
        ("variants = ['imnm']; train = dict(epochs='9')", "must be of type int"),
        ("variants = ['imnm']; grid = dict(epochs=3)", "a list of values"),
        ("variants = ['imnm']; grid = dict(split_seed=[1, 2])", "all variants share"),
    ],
)
def test_a_faulty_study_names_its_file(text, message, tmp_path):
    (file := tmp_path / "faulty.py").write_text(text)
    with pytest.raises(InputError, match=rf"faulty\.py.*{message}"):
        read_study(file).rows()


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.integers(2, 40), min_size=1, max_size=5, unique=True), st.integers(2, 30))
def test_rescaled_sizes_stay_distinct_and_in_order(cells, least):
    sizes = sorted(32 * count for count in cells)
    study = Study(Path("study.py"), [dict(config="imnm")], grid=dict(img_size=sizes))
    rescale(study, "img_size", 32 * least, 32)
    new = [row["img_size"] for row in study.rows().values()]
    assert new == sorted(set(new))
    assert (len(new), new[0]) == (len(sizes), 32 * least)
    assert all(size % 32 == 0 for size in new)
    if sizes[0] == 32 * least:
        assert new == sizes


def test_a_configs_own_split_does_not_count(leaves, tmp_path):
    study = Study(tmp_path / "study.py", [dict(config="tdd-yolo-n-paper")], seeds=[0])
    (job,) = make_jobs(study, {"leaves": leaves}, tmp_path)
    assert (train_options(job)["resplit"], train_options(job)["ratios"]) == (False, None)
