#!/usr/bin/env bash
# Everything that needs a GPU: its tests, then speed beside Ultralytics, then accuracy.
# Usage: benchmarks/gpu.sh DETECTION_DATA OUT [tests] [train] [accuracy] [predict]
set -euo pipefail
here=$(dirname "$0") data=$1 out=$2 parts=("${@:3}")
((${#parts[@]})) || parts=(tests train accuracy predict)
mkdir -p "$out"
for part in "${parts[@]}"; do
    case $part in
    tests) python -m pytest -q -k "gpu or cuda" "$here/../tests" ;;
    train)
        python "$here/train_speed.py" "$data" --device cuda --models yolo11-n tdd-yolo-n pld-yolo-n
        python "$here/train_speed.py" "$data" --device cuda --kinds 12mp dense --sizes 640 --photos 320
        ;;
    accuracy)
        python "$here/accuracy.py" "$data" --device cuda --out "$out/runs" --jobs 4 \
            --models yolo11-n tdd-yolo-n pld-yolo-n ultralytics default
        ;;
    predict) python "$here/predict_speed.py" "$out/runs/yolo11-n-0" --data "$data" --device cuda ;;
    *) echo "Unknown part: $part" >&2 && exit 2 ;;
    esac | tee "$out/$part.txt"
done
