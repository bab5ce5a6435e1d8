"""MLX. It is lazy, so each iteration builds its graph anew and evaluates it."""

import math
import sys
from collections.abc import Callable

import mlx.core as mx
import numpy as np

import composed
from framework import Convolution, Forms, Framework, Function
from protocol import Array, Case

DTYPES = {"f32": mx.float32, "f64": mx.float64, "f16": mx.float16, "bf16": mx.bfloat16}
# The chains of elementwise operations that mlx.nn compiles too.
COMPILED = {"relu_squared", "silu", "softplus", "log_sigmoid", "mish", "selu", "gelu"}
COMPILED |= {"leaky_relu", "prelu", "elu", "celu"}


class Peer(Framework):
    math = mx
    fft = mx.fft
    rounds_once = frozenset(
        ["add", "mul", "sqrt", "relu", "relu6", "step", "argmax", "concat", "transpose"]
    )

    def __init__(self, threads: int, gpu: bool) -> None:
        """On the CPU only its BLAS has threads, and takes their number from the environment."""
        if gpu and not mx.is_available(mx.gpu):
            sys.exit("this MLX finds no GPU")
        mx.set_default_device(mx.gpu if gpu else mx.cpu)
        if gpu:
            self.device = str(mx.device_info().get("device_name", "gpu"))

    def upload(self, array: Array) -> Array:
        if array.dtype == np.uint16:
            return self.finish(mx.array(array).view(mx.bfloat16))
        return self.finish(mx.array(array, mx.float64 if array.dtype == np.float64 else None))

    def download(self, array: Array) -> Array:
        return np.array(array.view(mx.uint16) if array.dtype == mx.bfloat16 else array)

    def finish(self, array: Array) -> Array:
        result = mx.contiguous(array)
        mx.eval(result)
        return result

    def variants(self, case: Case, function: Function) -> Forms:
        if case.op in COMPILED:
            return {"": function, ", compiled": mx.compile(function)}
        return {"": function}

    def cast(self, x: Array, dtype: str) -> Array:
        return x.astype(DTYPES[dtype])

    def erf(self, x: Array) -> Array:
        return mx.erf(x)

    def convolver(self, case: Case, weight: str, shape: Convolution) -> Function:
        def convolve(x: Array, weights: Array, bias: Array = None) -> Array:
            y = mx.conv2d(x, weights, shape.stride, shape.pad, shape.dilation, shape.groups)
            return y if bias is None else y + bias

        return convolve

    def own_forms(self, case: Case) -> Forms:
        axis = case.integer("axis") if case.keys.get("axis", "").isdigit() else 0
        k = int(case.keys.get("k", 1))
        reverse = (*(slice(None),) * axis, slice(None, None, -1))
        functions: dict[str, Function] = {
            "relu6": lambda x: mx.clip(x, 0, 6),
            "softmax": lambda x: mx.softmax(x, axis),
            "logsumexp": lambda x: mx.logsumexp(x, axis),
            "cross_entropy": lambda x, target: mx.mean(
                mx.logsumexp(x, 1, keepdims=True) - self.pick(x, target)
            ),
            "sort": lambda x: mx.sort(x, axis),
            "topk": lambda x: mx.sort(mx.topk(x, k, axis), axis)[reverse],
        }
        builders: dict[str, Callable[[Case], Forms]] = {
            "matmul": self.linear,
            "attn": self.attention,
            "fft": self.transform,
            "stft": self.spectra,
        }
        if case.op in functions:
            return {case.op: functions[case.op]}
        return builders[case.op](case) if case.op in builders else {}

    def linear(self, case: Case) -> Forms:
        if not case.flag("bias"):
            return {}
        ta, tb = case.flag("ta"), case.flag("tb")

        def multiply(a: Array, b: Array, bias: Array) -> Array:
            return mx.addmm(bias, a.swapaxes(1, 2) if ta else a, b.swapaxes(1, 2) if tb else b)

        return {"addmm": composed.activated(self, case, multiply)}

    def attention(self, case: Case) -> Forms:
        mask = "causal" if case.flag("causal") else None
        if mask and case.integer("sq") > case.integer("s"):
            return {}
        attend, scale = mx.fast.scaled_dot_product_attention, case.integer("d") ** -0.5
        return {"sdpa": lambda q, k, v: attend(q, k, v, scale=scale, mask=mask)}

    def transform(self, case: Case) -> Forms:
        composed.as_complex(case)
        shape, kind = case.sizes("shape"), case.keys["kind"]
        inverse = kind == "c2r" or case.flag("inverse")
        name = ("i" if inverse else "") + ("fftn" if kind == "c2c" else "rfftn")
        function, axes = getattr(mx.fft, name), tuple(range(1, 1 + len(shape)))
        if inverse:
            return {name: lambda x: function(x, shape, axes) * float(math.prod(shape))}
        return {name: lambda x: function(x, shape, axes)}

    def spectra(self, case: Case) -> Forms:
        n, size, hop = map(case.integer, ("n", "window", "hop"))
        window, frames = self.upload(composed.hann(case)), (1 + (n - size) // hop, size)
        return {
            "rfft of frames": lambda x: mx.fft.rfft(mx.as_strided(x, frames, (hop, 1)) * window)
        }
