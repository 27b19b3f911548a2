custom_imports = dict(imports=["mmplant"])
randomness = dict(seed=0)
env_cfg = dict(
    cudnn_benchmark=False,
    mp_cfg=dict(mp_start_method="fork", opencv_num_threads=0),
    dist_cfg=dict(backend="nccl"),
)
default_hooks = dict(
    runtime_info=dict(type="mmplant.StepInfoHook"),
    checkpoint=dict(type="mmplant.BestLastHook", patience=0),
    progress=dict(type="mmplant.ProgressHook"),
    ema=dict(type="mmplant.EMAHook"),
    sync_buffers=dict(type="SyncBuffersHook"),
)
