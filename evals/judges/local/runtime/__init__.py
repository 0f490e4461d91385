"""Model download, conversion to ONNX, and inference."""
