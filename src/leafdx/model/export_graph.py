"""Write ONNX nodes as arithmetic, so that the exported head reads like the NumPy one."""

from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from onnx import NodeProto, helper, numpy_helper


class Graph:
    """Collects nodes. Any input that is not a `Value` becomes a constant: float32, or int64 if it is whole."""

    def __init__(self, opset: int) -> None:
        self.opset = opset
        self.nodes: list[NodeProto] = []
        self._numbers = count()

    def __call__(self, operator: str, *inputs: Any, name: str | None = None, **attributes: Any) -> Value:
        names = [each.name if isinstance(each, Value) else self._constant(each).name for each in inputs]
        name = name or f"head/{operator}_{next(self._numbers)}"
        self.nodes.append(helper.make_node(operator, names, [name], **attributes))
        return Value(self, name)

    def _constant(self, value: Any) -> Value:
        array = np.asarray(value)
        array = array.astype(np.int64 if array.dtype.kind in "iu" else np.float32)
        return self("Constant", value=numpy_helper.from_array(array))


@dataclass(frozen=True)
class Value:
    """An (n, columns) tensor of a graph."""

    graph: Graph
    name: str

    def __add__(self, other: Any) -> Value:
        return self.graph("Add", self, other)

    def __sub__(self, other: Any) -> Value:
        return self.graph("Sub", self, other)

    def __mul__(self, other: Any) -> Value:
        return self.graph("Mul", self, other)

    def __truediv__(self, other: Any) -> Value:
        return self.graph("Div", self, other)

    def __matmul__(self, other: Any) -> Value:
        return self.graph("MatMul", self, other)

    def reduce(self, kind: str) -> Value:
        """Each row's Max, Min, Mean or L2, as (n, 1)."""
        if self.graph.opset >= 18:
            return self.graph(f"Reduce{kind}", self, [1])
        return self.graph(f"Reduce{kind}", self, axes=[1])

    def unit(self) -> Value:
        return self / self.graph("Max", self.reduce("L2"), 1e-12)

    def softmax(self) -> Value:
        return self.graph("Softmax", self, axis=1)
