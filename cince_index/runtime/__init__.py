"""Turns a model's files into arrays: the hub, conversion, ONNX Runtime, torch and windows."""
