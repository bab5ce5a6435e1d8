"""PyTorch, in eager mode and without autograd."""

import sys
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from torch.nn import functional

import composed
from framework import Convolution, Forms, Framework, Function
from protocol import Array, Case

DTYPES = {"f32": torch.float32, "f64": torch.float64, "f16": torch.float16, "bf16": torch.bfloat16}
ACTIVATIONS = ["relu6", "silu", "softplus", "mish", "selu", "gelu"]
WITH_ALPHA = ["leaky_relu", "elu", "celu"]
TO_PLANES, TO_PIXELS = (0, 3, 1, 2), (0, 2, 3, 1)


class Peer(Framework):
    math = torch
    fft = torch.fft
    rounds_once = frozenset([*ACTIVATIONS, *WITH_ALPHA]).union(
        ["add", "mul", "exp", "log", "sqrt", "relu", "log_sigmoid"],
        ["prelu", "scalar_mul", "step", "softmax", "argmax", "cumsum", "concat", "transpose"],
        ["attn", "matmul"],
    )

    def __init__(self, threads: int, gpu: bool) -> None:
        torch.set_num_threads(threads)
        torch.set_grad_enabled(False)
        self.place = "cpu"
        if gpu and torch.cuda.is_available():  # ROCm too
            self.place, self.device = "cuda", torch.cuda.get_device_name()
            torch.backends.cudnn.benchmark = True
            torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
            torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False
        elif gpu and torch.backends.mps.is_available():
            self.place = self.device = "mps"
        elif gpu:
            sys.exit("this PyTorch finds no GPU")

    def upload(self, array: Array) -> Array:
        if array.dtype == np.uint16:
            return self.upload(array.view(np.int16)).view(torch.bfloat16)
        # A copy lies in PyTorch's own aligned memory.
        return torch.from_numpy(array).to(self.place, copy=True)

    def download(self, array: Array) -> Array:
        if array.dtype == torch.bfloat16:
            return self.download(array.view(torch.int16)).view(np.uint16)
        return array.cpu().numpy()

    def finish(self, array: Array) -> Array:
        return array.contiguous()

    def wait(self) -> None:
        if self.place != "cpu":
            getattr(torch, self.place).synchronize()

    def allow_tf32(self, allowed: bool) -> None:
        if self.place == "cuda":
            torch.backends.cudnn.allow_tf32 = allowed
            torch.backends.cuda.matmul.allow_tf32 = allowed

    def cast(self, x: Array, dtype: str) -> Array:
        return x.to(DTYPES[dtype])

    def erf(self, x: Array) -> Array:
        return torch.erf(x)

    def permute(self, x: Array, axes: Sequence[int]) -> Array:
        return x.permute(axes)

    def greatest(self, x: Array, axis: int) -> Array:
        return x.amax(axis, keepdim=True)

    def relu(self, x: Array) -> Array:
        return x.relu()

    def pick(self, x: Array, columns: Array) -> Array:
        return x.gather(1, columns[:, None])

    def activation(self, case: Case) -> Function | None:
        return getattr(functional, case.keys["act"], None)

    def pool(self, x: Array) -> Array:
        return functional.max_pool2d(x.permute(TO_PLANES), 2).permute(TO_PIXELS)

    def enlarge(self, x: Array) -> Array:
        return functional.interpolate(x.permute(TO_PLANES), scale_factor=2).permute(TO_PIXELS)

    def convolver(self, case: Case, weight: str, shape: Convolution) -> Function:
        # The weights' strides choose the memory format: channels last, unless x is planar.
        planes = case.inputs[weight].transpose(TO_PLANES)
        case.inputs[weight] = planes.copy() if case.keys.get("layout") == "nchw" else planes
        options = (shape.stride, shape.pad, shape.dilation, shape.groups)

        def convolve(x: Array, weights: Array, bias: Array = None) -> Array:
            return torch.conv2d(x.permute(TO_PLANES), weights, bias, *options).permute(TO_PIXELS)

        return convolve

    def own_forms(self, case: Case) -> Forms:
        op, alpha = case.op, float(case.keys.get("alpha", 1))
        if op in ACTIVATIONS:
            return {op: getattr(functional, op)}
        if op in WITH_ALPHA:
            function = getattr(functional, op)
            return {op: lambda x: function(x, alpha)}
        if op == "prelu" and case.dtype in ("f32", "f64"):
            slope = composed.constant(self, case, [alpha])
            return {op: lambda x: functional.prelu(x, slope)}
        axis = case.integer("axis") if case.keys.get("axis", "").isdigit() else 0
        k = int(case.keys.get("k", 1))
        functions: dict[str, Function] = {
            "prelu": lambda x: functional.leaky_relu(x, alpha),
            "log_sigmoid": functional.logsigmoid,
            "softmax": lambda x: x.softmax(axis),
            "logsumexp": lambda x: x.logsumexp(axis),
            "cross_entropy": functional.cross_entropy,
            "sort": lambda x: x.sort(axis).values,
            "topk": lambda x: x.topk(k, axis).values,
        }
        builders: dict[str, Callable[[Case], Forms]] = {
            "matmul": self.linear,
            "attn": self.attention,
            "fft": self.transform,
            "stft": self.spectra,
        }
        if op == "softmax" and axis + 1 < len(case.sizes("shape")) and case.dtype.endswith("16"):
            # Along any but the last axis it would round the exponentials to 16 bits.
            return {"softmax in f32": lambda x: x.softmax(axis, torch.float32).to(x.dtype)}
        if op in functions:
            return {op: functions[op]}
        return builders[op](case) if op in builders else {}

    def linear(self, case: Case) -> Forms:
        single, ta, tb = case.integer("batch") == 1, case.flag("ta"), case.flag("tb")
        for name, transposed in (("a", ta), ("b", tb)):
            matrices = case.inputs[name][0] if single else case.inputs[name]
            case.inputs[name] = matrices.swapaxes(-1, -2) if transposed else matrices
        name = ("mm" if single else "bmm", "addmm" if single else "baddbmm")[case.flag("bias")]
        multiply = getattr(torch, name)
        function = (lambda a, b, bias: multiply(bias, a, b)) if case.flag("bias") else multiply
        function = composed.activated(self, case, function)
        if case.dtype in ("f16", "bf16") and case.keys["act"] != "none":
            # A product that is rounded before its activation is outside the bound.
            dtype = DTYPES[case.dtype]
            return {f"{name} in f32": lambda *xs: function(*(x.float() for x in xs)).to(dtype)}
        return {name: function}

    def attention(self, case: Case) -> Forms:
        b, h, hkv, s, sq, d = map(case.integer, ("b", "h", "hkv", "s", "sq", "d"))
        attend = functional.scaled_dot_product_attention
        if case.flag("causal") and sq == s:
            return {"sdpa": partial(attend, is_causal=True, enable_gqa=h != hkv)}
        if case.flag("causal") and sq > 1:
            mask = self.upload(composed.visible_keys(case))
            return {"sdpa with a mask": partial(attend, attn_mask=mask, enable_gqa=h != hkv)}
        forms: Forms = {"sdpa": partial(attend, enable_gqa=h != hkv)}
        if h != hkv:
            forms["sdpa, heads as rows"] = lambda q, k, v: attend(
                q.view(b, hkv, -1, d), k, v
            ).reshape(q.shape)
        return forms

    def transform(self, case: Case) -> Forms:
        composed.as_complex(case)
        shape, kind = case.sizes("shape"), case.keys["kind"]
        inverse = kind == "c2r" or case.flag("inverse")
        name = ("i" if inverse else "") + ("fftn" if kind == "c2c" else "rfftn")
        function, norm = getattr(torch.fft, name), "forward" if inverse else "backward"
        return {name: lambda x: function(x, shape, norm=norm)}

    def spectra(self, case: Case) -> Forms:
        window, hop = self.upload(composed.hann(case)), case.integer("hop")
        stft = partial(torch.stft, window=window, center=False, return_complex=True)
        return {"stft": lambda x: stft(x, len(window), hop).T}
