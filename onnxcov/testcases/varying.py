"""A real case with one more dimension, where the corpus has an operator's axis only in last place.

A kernel that is wrong for an inner axis passes every such case, and a profile states no ranks, so it would
be taken for right.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from onnxcov.census.attributes import default_attributes
from onnxcov.graph.walker import subgraphs
from onnxcov.testcases.building import Context, Draft
from onnxcov.testcases.forms import Form
from onnxcov.testcases.sampling import Sample
from onnxcov.testcases.shrinking import tried


def lacks_inner_axis(forms: Sequence[Form]) -> bool:
    """Of the cases of one combination. A negative axis would move with the new dimension."""
    use = forms[0].use
    axis = {**default_attributes(use.op, use.opset), **dict(use.attributes or ())}.get("axis")
    if not isinstance(axis, int) or axis < 0 or use.version is None:
        return False
    return all(form.variety and form.variety[0][0] == axis + 1 for form in forms)


def varied(sample: Sample, context: Context) -> Draft | None:
    """Each operand of the first one's rank, side by side with its mirror image. None if that is invalid."""
    if subgraphs(sample.node):
        return None
    rank = sample.values[sample.node.input[0]].ndim
    values = {
        name: np.stack([value, np.flip(value)], -1) if getattr(value, "ndim", None) == rank else value
        for name, value in sample.values.items()
    }
    return tried(replace(sample, values=values), context)
