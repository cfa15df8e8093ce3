"""Models from other systems, as ONNX or PMML files."""
