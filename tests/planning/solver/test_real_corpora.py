"""The zoo's census that ships with the package, and made-up corpora ten times its size."""

import json
import os
import random
import subprocess
import sys
from dataclasses import replace
from fractions import Fraction

import pytest

from benchmarks.large_corpus import unrelated
from onnxcov.census.loading import load_census
from onnxcov.planning.solver.frontier import frontier
from onnxcov.planning.solver.planner import compare, plan
from onnxcov.planning.solver.records import Budget, Choice, ModelNeeds, Problem, Target

ALTERNATIVES = {
    "Flatten": ["Reshape"],
    "Squeeze": ["Reshape"],
    "Unsqueeze": ["Reshape"],
    "Gemm": ["MatMul Add"],
    "Split": ["Slice"],
    "BatchNormalization": ["Mul Add"],
    "GlobalAveragePool": ["ReduceMean", "AveragePool", "ReduceSum Mul"],
    "Softmax": ["ReduceMax Sub Exp ReduceSum Div"],
    "LayerNormalization": ["ReduceMean Sub Mul Add Sqrt Div", "ReduceMean Sub Mul Add Pow Div"],
    "HardSwish": ["HardSigmoid Mul", "Clip Mul Add"],
    "Relu": ["Max", "Clip"],
}


@pytest.fixture(scope="module")
def zoo():
    return Problem(tuple(ModelNeeds(model.name, frozenset(model.ops)) for model in load_census("zoo").models))


@pytest.fixture(scope="module")
def optimum(shared):
    return json.loads((shared / "zoo/optimum.json").read_text())


def covered_by(problem, units):
    units = set(units)
    return sum(
        model.units <= units and all(any(way <= units for way in choice.ways) for choice in model.choices)
        for model in problem.models
    )


def test_each_known_target_is_met_and_proven(zoo, optimum):
    assert len(zoo.models) == optimum["models"]
    for target, fewest in optimum["fewest_ops_for"].items():
        share = Fraction(target.rstrip("%")) / 100
        best = plan(zoo, Target(share))
        assert (len(best.steps), best.proven) == (fewest, True)
        assert covered_by(zoo, best.units) == best.covered >= share * len(zoo.models)
        assert best.covered == optimum["most_models_with_n_ops"][str(fewest)]


def test_the_whole_frontier_is_met_and_proven(zoo, optimum):
    points = frontier(zoo, time_limit=120)
    assert {str(point.size): point.covered for point in points} == optimum["most_models_with_n_ops"]
    assert len(points) == optimum["ops"]
    for point in points:
        assert point.proof.proven
        assert len(point.units) <= point.size
        assert covered_by(zoo, point.units) == point.covered


def test_the_strategies_side_by_side(zoo):
    assert [each.covered for each in compare(zoo, Budget(15)).values()] == [770, 770, 111]
    assert [len(each.steps) for each in compare(zoo, Target(Fraction(1, 2))).values()] == [33, 37, 37]


def test_the_best_ranking_is_proven(zoo):
    plans = compare(zoo, time_limit=60)
    assert [round(float(each.mean_wait), 2) for each in plans.values()] == [30.39, 31.43, 38.32]
    best = plans["optimal"]
    waiting = [len(zoo.models) - covered_by(zoo, best.units[:size]) for size in range(len(best.steps))]
    assert best.mean_wait == Fraction(sum(waiting), len(zoo.models))
    assert best.proven


def test_alternatives_save_operators_with_proof(zoo):
    choices = {op: Choice(op, tuple(frozenset(w.split()) for w in ways)) for op, ways in ALTERNATIVES.items()}
    lowered = Problem(
        tuple(
            ModelNeeds(
                m.name, m.units.difference(choices), frozenset(choices[op] for op in m.units if op in choices)
            )
            for m in zoo.models
        )
    )
    best = plan(lowered, Target(Fraction(9, 10)), time_limit=60)
    assert best.proven
    assert len(best.steps) < 52
    assert covered_by(lowered, best.units) == best.covered >= 1971


def test_the_order_of_the_models_does_not_matter(zoo):
    shuffled = replace(zoo, models=tuple(random.Random(0).sample(zoo.models, len(zoo.models))))
    goal = Target(Fraction(4, 5))
    assert plan(shuffled, goal, time_limit=120) == plan(zoo, goal, time_limit=120)


def test_each_process_prints_the_same():
    command = [sys.executable, "-m", "onnxcov", "plan", "--census", "zoo", "--format", "json"]
    command += ["--target", "60%", "--costs", "families", "--weight-by", "family", "--time-limit", "120"]
    first, second = (
        subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": seed}, capture_output=True, check=True)
        for seed in "12"
    )
    assert first.stdout == second.stdout


def test_out_of_time_a_large_plan_is_valid_and_says_so():
    problem = Problem(tuple(ModelNeeds(f"m{number}", ops) for number, ops in enumerate(unrelated())))
    plans = compare(problem, Budget(60), time_limit=0.5)
    best = plans["optimal"]
    assert (best.timed_out, best.proven) == (True, False)
    assert len(best.steps) <= 60
    assert (
        best.set_proof.bound > covered_by(problem, best.units) == max(each.covered for each in plans.values())
    )
