"""Makes a plan of a case: chooses the forms, moves the inputs, and keeps the fastest form."""

import sys
from collections.abc import Callable

import numpy as np

import composed
from framework import Forms, Framework, Function
from protocol import Array, Case, Plan, Unsupported

TRIAL_SECONDS = 0.002


def permutations(case: Case) -> list[tuple[int, ...] | None]:
    """The view to take of each input, if any."""
    keys = {"x": "perm", "y": "perm_b"}
    found = [case.sizes(keys[name]) if keys.get(name) in case.keys else () for name in case.inputs]
    return [None if axes == tuple(sorted(axes)) else axes for axes in found]


def viewed(f: Framework, arrays: list[Array], views: list[tuple[int, ...] | None]) -> list[Array]:
    return [x if axes is None else f.permute(x, axes) for x, axes in zip(arrays, views)]


def in_f32(f: Framework, case: Case, function: Function) -> Function:
    """16-bit types are for storage: a result may be rounded only once."""
    floating = [array.dtype != np.int64 for array in case.inputs.values()]

    def widened(*arrays: Array) -> Array:
        result = function(*(f.cast(x, "f32") if wide else x for x, wide in zip(arrays, floating)))
        return result if case.op == "argmax" else f.cast(result, case.dtype)

    return widened


def forms_of(f: Framework, case: Case, only_composed: bool) -> Forms:
    own = {} if only_composed else f.own_forms(case)
    forms = own or composed.forms(f, case)
    if case.dtype in ("f16", "bf16") and (only_composed or case.op not in f.rounds_once):
        forms = {f"{name} in f32": in_f32(f, case, form) for name, form in forms.items()}
    views = permutations(case)
    if not f.has_views and any(views):

        def with_copies(form: Function) -> Function:
            return lambda *arrays: form(*viewed(f, list(arrays), views))

        forms = {name: with_copies(form) for name, form in forms.items()}
    # Training compiles its step, not its loop.
    if only_composed or case.op == "mlp_train":
        return forms
    return {
        name + suffix: variant
        for name, form in forms.items()
        for suffix, variant in f.variants(case, form).items()
    }


def trial(plan: Plan) -> float:
    """Seconds an iteration, after a first that may compile."""
    plan.seconds(1)
    once = plan.seconds(1)
    if once > 10 * TRIAL_SECONDS:
        return once
    count = 1 + int(TRIAL_SECONDS / once)
    return min(plan.seconds(count) for _ in range(2)) / count


def prepare(f: Framework, case: Case, only_composed: bool) -> Plan:
    f.allow_tf32(case.allows_tf32)
    forms = forms_of(f, case, only_composed)
    arrays = [f.upload(array) for array in case.inputs.values()]
    if f.has_views:
        arrays = viewed(f, arrays, permutations(case))

    def step_of(form: Function) -> Callable[[], Array]:
        finish = f.finish
        return lambda: finish(form(*arrays))

    def to_numpy(result: Array) -> Array:
        array = np.asarray(f.download(result))
        if case.op == "argmax":
            return array.astype(np.int64)
        if np.iscomplexobj(array):
            return np.stack([array.real, array.imag], -1)
        return array

    plans = [Plan(name, step_of(form), f.wait, to_numpy) for name, form in forms.items()]
    if len(plans) == 1:
        return plans[0]
    times = []
    for plan in plans:
        try:
            times.append((trial(plan), plan))
        except Unsupported:
            raise
        except Exception as error:
            print(f"{plan.description}: {error}", file=sys.stderr)
    if not times:
        raise RuntimeError("no form of it runs")
    return min(times, key=lambda entry: entry[0])[1]
