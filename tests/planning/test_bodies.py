"""Plans from a backend that runs some operators through their function bodies."""

from dataclasses import replace
from fractions import Fraction
from itertools import combinations
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from onnxcov.coverage.checking import check_census
from onnxcov.operators.schemas import schema_version
from onnxcov.planning.plans import make_plan
from onnxcov.planning.settings import PlanSettings
from onnxcov.profiles.constraints.values import Types
from onnxcov.profiles.profile import UNSUPPORTED, Profile, Support
from onnxcov.profiles.variant import Variant
from tests.planning.corpora import census_of, model, planned, save, typed, units

# Mish calls Softplus, which has a body in its turn.
WITH_BODY = ("HardSwish", "Mish", "Softplus")
PLAIN = ("Mul", "HardSigmoid", "Tanh")
BODY, FLOAT = Variant(through_body=True), Variant(constraints=(Types(("float",)),))
OURS = "ops: [HardSigmoid, Softplus, Tanh, HardSwish: {through_body: true}, Mish: {through_body: true}]"


def use(op, dtype="float"):
    return typed(op, 18, schema_version(op, 18), dtype, inputs=1 + (op == "Mul"))


def after(backend, steps):
    """The backend once these kernels, or these types of its kernels, are written."""
    ops = dict(backend.ops)
    for op, _, dtype in (step.partition(" ") for step in steps):
        kernel = Variant(constraints=(Types((dtype,) if dtype else ()),))
        ops[op] = Support((*ops.get(op, UNSUPPORTED).variants, kernel))
    return replace(backend, name=" ".join(steps), ops=ops)


def covered(census, backend):
    return {checked.name for checked in check_census(census, backend).models if checked.covered}


uses = st.builds(use, st.sampled_from(WITH_BODY + PLAIN), st.sampled_from(["float", "double"]))
supports = {op: st.sampled_from([(BODY,), (BODY, FLOAT), (), (FLOAT,)]) for op in WITH_BODY}
supports |= {op: st.sampled_from([(Variant(),), (FLOAT,), ()]) for op in PLAIN}


@settings(max_examples=40)
@given(
    st.lists(st.lists(uses, min_size=1, max_size=2, unique=True), min_size=2, max_size=5),
    st.fixed_dictionaries(supports),
    st.integers(1, 2),
)
def test_a_plan_agrees_with_check_and_no_other_steps_cover_more(corpus, variants, budget):
    census = census_of(*(model(f"m{number}", its_uses) for number, its_uses in enumerate(corpus)))
    ops = {op: Support(its) for op, its in variants.items()} | dict.fromkeys(("Exp", "Cast"), Support())
    backend = Profile("ours", ops | {"CastLike": Support((BODY,)), "Add": Support(), "Log": Support()})
    plan = make_plan(census, PlanSettings(budget=Fraction(budget), backend=backend)).plan
    so_far = set(plan.ready)
    assert so_far == covered(census, backend)
    for number, step in enumerate(plan.steps, 1):
        so_far |= set(step.unlocked)
        assert so_far == covered(census, after(backend, plan.units[:number]))
    steps = [f"{op} double" if FLOAT in its else op for op, its in variants.items()]
    most = max(len(covered(census, after(backend, some))) for some in combinations(steps, budget))
    assert (plan.covered, plan.proven) == (most, True)


def test_a_kernel_that_two_bodies_wait_for_is_one_step(cli):
    save(model("a", [use("HardSwish")]), model("b", [use("Mish", "double")]))
    Path("ours.yaml").write_text(OURS)
    assert units(planned(cli, "-b", "ours.yaml")) == ["Mul"]
    assert planned(cli, "-b", "ours.yaml", "--have", "Mul")["already_covered"] == 2
    assert set(units(planned(cli, "-b", "ours.yaml", "--never", "Mul"))) == {"HardSwish", "Mish"}


def test_the_roadmap_and_the_header_hold_what_the_bodies_call(cli):
    save(model("a", [use("HardSwish")]), model("b", [use("Mish", "double")]))
    Path("ours.yaml").write_text(OURS)
    (mul,) = cli("roadmap", "-b", "ours.yaml", "--format", "json").json["milestones"][0]["kernels"]
    assert (mul["op"], mul["models"], mul["types"]) == ("Mul", 2, ["double", "float"])
    header = cli("roadmap", "-b", "ours.yaml", "--format", "c").out
    assert all(f'"{op}"' in header for op in WITH_BODY + PLAIN)
