"""ONNX and OpenVINO exports, each checked against its source model."""
