"""Turns a model's files into arrays, with ONNX Runtime or torch. Start reading at `loading.py`."""
