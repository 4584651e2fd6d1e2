"""Writing a rule as ONNX. Importing `categories` registers its look-ups."""

from abstain._backends.onnx import categories
from abstain._backends.onnx.graph import OnnxOps

__all__ = ["OnnxOps", "categories"]
