"""How a node stands among the others: its neighbours, its QDQ group, and the pattern that it is in."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from math import isclose, sqrt
from typing import NamedTuple

from onnxcov.graph.folding import NodeFold
from onnxcov.graph.outline import Outline
from onnxcov.operators.families import family_of
from onnxcov.operators.roles import DEQUANTIZE, QUANTIZE, data_inputs

Visit = tuple[Outline, int, str, list[str], list[str], NodeFold]
"""A node's graph and its position there; then its operator, inputs, outputs and fold."""
Tree = str | float | tuple["Tree", ...]
"""An operator with its inputs; a stored number; `c` for any constant; or another word for one value."""
Scalar = Callable[[int, int], float | None]
"""For a node and the place of an input: the stored number that it reads there."""

_ERF: Tree = ("Add", ("Erf", ("Div", "x", sqrt(2))), 1.0)
_ERF_BY_PRODUCT: Tree = ("Add", ("Erf", ("Mul", "x", sqrt(0.5))), 1.0)
_CENTRED: Tree = ("Sub", "x", ("ReduceMean", "x"))


def _root_mean_square(x: Tree) -> Iterator[Tree]:
    return (("Sqrt", ("Add", ("ReduceMean", square), "c")) for square in (("Pow", x, 2.0), ("Mul", x, x)))


def _scaled(*trees: Tree) -> list[Tree]:
    """With a scale and a bias, with a scale, or with neither."""
    return [form for tree in trees for form in (("Add", ("Mul", tree, "c"), "c"), ("Mul", tree, "c"), tree)]


_PATTERNS: dict[str, dict[str, list[Tree]]] = {
    "Erf": {
        "Gelu": [
            form
            for erf in (_ERF, _ERF_BY_PRODUCT)
            for one, other, last in (("x", erf, 0.5), ("x", 0.5, erf), (erf, 0.5, "x"))
            for form in [("Mul", ("Mul", one, other), last)]
        ]
    },
    "Sqrt": {
        "LayerNormalization": _scaled(*(("Div", _CENTRED, root) for root in _root_mean_square(_CENTRED))),
        "RMSNormalization": _scaled(
            *(("Div", "x", root) for root in _root_mean_square("x")),
            *(("Mul", "x", ("Div", 1.0, root)) for root in _root_mean_square("x")),
            *(("Mul", "x", ("Reciprocal", root)) for root in _root_mean_square("x")),
        ),
    },
    "Sigmoid": {"Swish": [("Mul", "x", ("Sigmoid", "x"))]},
    "HardSigmoid": {"HardSwish": [("Mul", "x", ("HardSigmoid", "x"))]},
}
"""By an operator that each has, at most `_DEEPEST` nodes before its end. The longest form comes first."""
_DEEPEST = 4
_LINKS = QUANTIZE | DEQUANTIZE
_OUTSIDE = -1
"""In place of a node: the maker of an input or a weight, or the reader of a graph's output."""


@cache
def _way_to_end(tree: Tree, op: str) -> tuple[Tree, ...]:
    """The operators from `op` to the end of a form; empty if it has no such node."""
    if not isinstance(tree, tuple):
        return ()
    way = next(filter(None, (_way_to_end(part, op) for part in tree[1:])), ())
    return (*way, tree[0]) if way or tree[0] == op else ()


@lru_cache(maxsize=1 << 10)
def _forms(*chain: str) -> list[tuple[str, int, Tree]]:
    """Those that can lie along a chain of operators, each with its pattern and the steps to its end."""
    return [
        (name, steps, tree)
        for name, trees in _PATTERNS[chain[0]].items()
        for steps in reversed(range(len(chain)))
        for tree in trees
        if _way_to_end(tree, chain[0]) == chain[: steps + 1]
    ]


class Group(NamedTuple):
    """A node between `DequantizeLinear` and `QuantizeLinear`."""

    sources: tuple[int | None, ...]
    """For each input, the node that dequantises it."""
    target: int | None
    """The node that quantises its result; None where that is no float."""


class Wiring:
    """The nodes of a model in the order of the walk, with who reads whose outputs."""

    def __init__(self, visits: Sequence[Visit]) -> None:
        self._visits, self._ops = visits, [visit[2] for visit in visits]
        self._makers: list[list[int]] = []
        self._readers: list[list[int]] = []
        makers, readers, made = self._makers, self._readers, dict[str, int]()
        results = {graph: {v.name for v in graph.scope.graph.output} for graph in {v[0] for v in visits}}
        for index, (graph, _, _, inputs, outputs, _) in enumerate(visits):
            makers.append(its := [])
            for name in inputs:
                its.append(maker := made.get(name, _OUTSIDE))
                if maker >= 0 and (not (others := readers[maker]) or others[-1] != index):
                    others.append(index)
            readers.append([] if results[graph].isdisjoint(outputs) else [_OUTSIDE])
            for name in outputs:
                if name:
                    made[name] = index

    def neighbours(self) -> tuple[list[tuple[str, ...]], list[str]]:
        """For each node, the operators whose result only it reads, and the one that alone reads its own.

        Quantising and dequantising in between is looked through.
        """
        ops, readers = self._ops, self._readers
        after: list[tuple[str, ...]] = [()] * len(ops)
        before = [""] * len(ops)
        for index, op in enumerate(ops):
            if len(its := readers[index]) == 1 and its[0] >= 0 and self._visits[index][5].fold != "constant":
                reader = its[0]
                while op not in _LINKS and ops[reader] in _LINKS and (further := self._sole_reader(reader)):
                    reader = further
                before[index] = ops[reader]
                after[reader] += (op,)
        return after, before

    def patterns(self, scalar: Scalar) -> dict[int, str]:
        """The pattern of each node that is in one."""
        found: dict[int, str] = {}
        for index, op in enumerate(self._ops):
            if op in _PATTERNS and index not in found:
                chain = [index]
                while len(chain) <= _DEEPEST and (reader := self._sole_reader(chain[-1])):
                    chain.append(reader)
                for name, nodes in self._matches(chain, scalar):
                    found.update(dict.fromkeys(nodes, name))
                    break
        return found

    def groups(self, is_float: Callable[[int, str], bool]) -> dict[int, Group]:
        """`is_float` says whether a value that a node reads or makes may be of floats."""
        groups: dict[int, Group] = {}
        ops, readers = self._ops, self._readers
        for index in sorted(
            {r for i, op in enumerate(ops) if op in DEQUANTIZE for r in readers[i] if r >= 0}
        ):
            _, _, op, inputs, outputs, _ = self._visits[index]
            sources = tuple(m if m >= 0 and ops[m] in DEQUANTIZE else None for m in self._makers[index])
            places = (
                range(min(2, len(inputs))) if family_of(op) == "convolution" else data_inputs(op, len(inputs))
            )
            if op in _LINKS or any(sources[at] is None and is_float(index, inputs[at]) for at in places):
                continue
            last = self._sole_reader(index)  # an activation that the quantiser's range takes in
            last = last if last and ops[last] in ("Relu", "Clip") else index
            if readers[last] and all(reader >= 0 and ops[reader] in QUANTIZE for reader in readers[last]):
                groups[last] = Group((readers[last][0],), readers[last][0])
                groups[index] = Group(sources, readers[last][0])
            elif outputs and not is_float(index, outputs[0]):
                groups[index] = Group(sources, None)
        return groups

    def inside(self, groups: dict[int, Group]) -> Iterator[int]:
        """The quantising and dequantising nodes that do nothing but mark those groups."""
        for index, op in enumerate(self._ops) if groups else ():
            others = self._makers[index][:1] if op in QUANTIZE else self._readers[index] * (op in DEQUANTIZE)
            if others and all(other in groups for other in others):
                yield index

    def _sole_reader(self, index: int) -> int | None:
        readers = self._readers[index]
        return readers[0] if len(readers) == 1 and readers[0] >= 0 else None

    def _matches(self, chain: list[int], scalar: Scalar) -> Iterator[tuple[str, set[int]]]:
        for name, steps, tree in _forms(*[self._ops[node] for node in chain]):
            end, nodes = chain[steps], set[int]()
            is_match = self._is_node(tree, end, {}, nodes, scalar) and chain[0] in nodes
            if is_match and all(nodes.issuperset(self._readers[node]) for node in nodes - {end}):
                yield name, nodes

    def _is_node(self, tree: Tree, node: int, bound: dict[str, str], nodes: set[int], scalar: Scalar) -> bool:
        """Where it matches, `bound` gets the values that the tree names, and `nodes` its nodes."""
        if (
            not isinstance(tree, tuple)
            or node < 0
            or self._ops[node] != tree[0]
            or len(self._makers[node]) < len(tree) - 1
        ):
            return False
        *_, inputs, _, fold = self._visits[node]

        def is_input(part: Tree, place: int) -> bool:
            if isinstance(part, float):
                return isclose(scalar(node, place) or 0, part, rel_tol=1e-3)  # float16 has 3 digits
            if isinstance(part, tuple):
                return self._is_node(part, self._makers[node][place], tried, its, scalar)
            return (
                fold.constants[place] == "constant"
                if part == "c"
                else tried.setdefault(part, inputs[place]) == inputs[place]
            )

        for parts in (tree[1:], tree[:0:-1]) if tree[0] in ("Add", "Mul") else (tree[1:],):
            tried, its = dict(bound), {node}
            if all(is_input(part, place) for place, part in enumerate(parts)):
                bound.update(tried)
                nodes.update(its)
                return True
        return False
