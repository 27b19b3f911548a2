import numpy as np
import pytest
import torch

from mmplant.engine.hooks.graphs import Replay
from mmplant.engine.training import train
from mmplant.inference import scoring
from mmplant.models.samples import PackedSamples

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def step(model, seed, device):
    inputs = torch.rand(4, 3, 128, 128, generator=torch.Generator().manual_seed(seed))
    boxes = np.float32([[10, 10, 40, 30], [60, 50, 70, 62]]) + seed
    samples = PackedSamples([boxes] * 4, [np.arange(2)] * 4, [{}] * 4)
    model.zero_grad()
    losses = model(inputs.to(device, memory_format=torch.channels_last), samples, mode="loss")
    sum(losses.values()).backward()
    gradient = torch.cat([parameter.grad.flatten() for parameter in model.parameters()])
    return torch.stack(list(losses.values())).detach(), gradient


@pytest.mark.parametrize("name", ["yolo11-n", "tdd-yolo-n", "pld-yolo-n"])
def test_replayed_gpu_steps_equal_cpu_steps_and_never_wait(name, build, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    cpu, gpu = build(name), build(name).cuda()
    gpu.load_state_dict(cpu.state_dict())
    gpu._forward = Replay(gpu, gpu._forward)
    for seed in range(3):
        (losses, gradient), (gpu_losses, gpu_gradient) = (
            step(cpu, seed, "cpu"),
            step(gpu, seed, "cuda"),
        )
        torch.testing.assert_close(gpu_losses.cpu(), losses, rtol=2e-3, atol=0)
        assert torch.cosine_similarity(gpu_gradient.cpu(), gradient, 0) > 0.999
    statistics = [model.backbone.stem.bn.running_mean.cpu() for model in (cpu, gpu)]
    torch.testing.assert_close(*statistics, rtol=1e-3, atol=1e-4)

    inputs = torch.rand(4, 3, 128, 128, device="cuda").contiguous(memory_format=torch.channels_last)
    samples = PackedSamples([np.float32([[9, 9, 40, 30]])] * 4, [np.arange(1)] * 4, [{}] * 4)
    torch.cuda.set_sync_debug_mode("error")
    try:
        sum(gpu(inputs, samples, mode="loss").values()).backward()
    finally:
        torch.cuda.set_sync_debug_mode("default")


def test_gpu_run_learns_and_scores_alike_on_the_cpu(leaves, tmp_path):
    options = dict(
        epochs=30, img_size=128, batch_size=8, cfg_options={"train_cfg.val_interval": 15}
    )
    run = train("yolo11-n", leaves, work_dir=tmp_path, **options)
    assert run.metrics["mAP50"] > 0.5
    on_cpu = scoring.test(run, leaves, split="val", device="cpu")
    assert on_cpu["mAP50"] == pytest.approx(run.metrics["mAP50"], abs=0.02)


@pytest.mark.parametrize(
    "name", ["default-detector", "faster-rcnn-r50", "cascade-rcnn-r50", "retinanet-r50"]
)
def test_models_without_graphs_train_on_a_gpu(name, leaves, tmp_path):
    run = train(name, leaves, work_dir=tmp_path, epochs=1, img_size=128, weights="none")
    assert scoring.test(run, leaves)["photos"] == 5
