"""Each workload in terms of a framework's primitives, as its users would write it."""

import math
from collections.abc import Callable

import numpy as np

from framework import Convolution, Forms, Framework, Function
from protocol import Array, Case, Unsupported

SELU_ALPHA = 1.6732632423543772
SELU_SCALE = 1.0507009873554805
LEARNING_RATE = 0.001
ATTENTION_CHUNK = 64

Builder = Callable[[Framework, Case], Function]
BUILDERS: dict[str, Builder] = {}


def operation(builder: Builder) -> Builder:
    BUILDERS[builder.__name__] = builder
    return builder


def forms(f: Framework, case: Case) -> Forms:
    if case.op == "mlp_train":
        steps = f.variants(case, training_step(f))
        return {f"primitives{suffix}": training(f, case, step) for suffix, step in steps.items()}
    if case.op in BUILDERS:
        return {"primitives": BUILDERS[case.op](f, case)}
    known = elementwise(f, float(case.keys.get("alpha", 1)), case.dtype)
    if case.op not in known:
        raise Unsupported(f"it has no {case.op}")
    return {"primitives": known[case.op]}


def elementwise(f: Framework, alpha: float = 1, dtype: str = "f32") -> dict[str, Function]:
    m = f.math

    def softplus(x: Array) -> Array:
        return f.relu(x) + m.log1p(m.exp(-m.abs(x)))

    def leaky(x: Array) -> Array:
        return f.where(x > 0, x, alpha * x)

    return {
        "add": m.add,
        "mul": m.multiply,
        "exp": m.exp,
        "log": m.log,
        "sqrt": m.sqrt,
        "relu": f.relu,
        "relu6": lambda x: f.where(x > 6, 6.0, f.relu(x)),
        "relu_squared": lambda x: m.square(f.relu(x)),
        "silu": lambda x: x / (1 + m.exp(-x)),
        "softplus": softplus,
        "log_sigmoid": lambda x: -softplus(-x),
        "mish": lambda x: x * m.tanh(m.log1p(m.exp(x))),
        "selu": lambda x: SELU_SCALE * f.where(x > 0, x, SELU_ALPHA * m.expm1(x)),
        "gelu": lambda x: 0.5 * x * (1 + f.erf(x * math.sqrt(0.5))),
        "leaky_relu": leaky,
        "prelu": leaky,
        "elu": lambda x: f.where(x > 0, x, alpha * m.expm1(x)),
        "celu": lambda x: f.where(x > 0, x, alpha * m.expm1(x / alpha)),
        "scalar_mul": lambda x: x * alpha,
        "step": lambda x: f.cast(x >= 0, dtype),
    }


def activated(f: Framework, case: Case, function: Function) -> Function:
    name = case.keys["act"]
    if name == "none":
        return function
    activation = f.activation(case) or elementwise(f)[name]
    return lambda *arrays: activation(function(*arrays))


def constant(f: Framework, case: Case, values: Array) -> Array:
    return f.upload(np.asarray(values, np.float64 if case.dtype == "f64" else np.float32))


# Along axes.


def weights_along(f: Framework, x: Array, axis: int) -> Array:
    weights = f.math.exp(x - f.greatest(x, axis))
    return weights / f.total(weights, axis, keep=True)


def log_total(f: Framework, x: Array, axis: int) -> Array:
    greatest = f.greatest(x, axis)
    return greatest + f.math.log(f.total(f.math.exp(x - greatest), axis, keep=True))


def summed(f: Framework, case: Case) -> Function:
    everything = tuple(range(len(case.sizes("shape"))))
    axes = everything if case.keys["axis"] == "all" else case.sizes("axis")
    return lambda x: f.total(x, axes)


BUILDERS["sum"] = summed


@operation
def softmax(f: Framework, case: Case) -> Function:
    axis = case.integer("axis")
    return lambda x: weights_along(f, x, axis)


@operation
def logsumexp(f: Framework, case: Case) -> Function:
    axis = case.integer("axis")
    return lambda x: log_total(f, x, axis)


@operation
def cross_entropy(f: Framework, case: Case) -> Function:
    return lambda x, target: f.total(log_total(f, x, 1) - f.pick(x, target), (0, 1)) / x.shape[0]


@operation
def cumsum(f: Framework, case: Case) -> Function:
    axis = case.integer("axis")
    return lambda x: f.math.cumsum(x, axis)


@operation
def argmax(f: Framework, case: Case) -> Function:
    axis = case.integer("axis")
    return lambda x: f.math.argmax(x, axis)


@operation
def concat(f: Framework, case: Case) -> Function:
    axis = case.integer("axis")
    return lambda x, y: f.concat([x, y], axis)


@operation
def transpose(f: Framework, case: Case) -> Function:
    *outer, rows, columns = case.sizes("perm")
    moved = [axis for axis in (*outer, columns, rows) if case.sizes("shape")[axis] > 1]
    if moved == sorted(moved):
        raise Unsupported("its result would be a view, with no data moved")
    axes = (*range(len(outer)), len(outer) + 1, len(outer))
    return lambda x: f.permute(x, axes)


# Dense.


@operation
def matmul(f: Framework, case: Case) -> Function:
    ta, tb = case.flag("ta"), case.flag("tb")
    if case.flag("bias"):
        return activated(f, case, lambda a, b, bias: f.product(a, b, ta, tb) + bias)
    return activated(f, case, lambda a, b: f.product(a, b, ta, tb))


def convolution_of(case: Case) -> Convolution:
    pad = case.integer("pad")
    sizes = map(case.integer, ("stride", "dilation", "groups"))
    return Convolution((pad if case.op == "conv2d" else 0, pad), *sizes)


@operation
def conv2d(f: Framework, case: Case) -> Function:
    convolve = f.convolver(case, "weight", convolution_of(case))

    def planar(x: Array, weight: Array, bias: Array = None) -> Array:
        return f.permute(convolve(f.permute(x, (0, 2, 3, 1)), weight, bias), (0, 3, 1, 2))

    return activated(f, case, planar if case.keys.get("layout") == "nchw" else convolve)


@operation
def conv1d(f: Framework, case: Case) -> Function:
    """As images of one row."""
    for name in ("x", "weight"):
        case.inputs[name] = case.inputs[name][:, None]
    return conv2d(f, case)


def visible_keys(case: Case) -> Array:
    """[sq,s]: whether a query sees a key under the causal mask."""
    s, sq = case.integer("s"), case.integer("sq")
    return np.tri(sq, s, s - sq, dtype=bool)


@operation
def attn(f: Framework, case: Case) -> Function:
    b, h, hkv, sq, d = map(case.integer, ("b", "h", "hkv", "sq", "d"))
    mask = seen = None
    if case.flag("causal") and sq > 1:
        visible = np.tile(visible_keys(case), (h // hkv, 1))
        mask = constant(f, case, np.where(visible, np.float32(0), np.float32(-1e30)))
        if sq > case.integer("s"):
            seen = constant(f, case, visible[:, :1])

    def attend(q: Array, k: Array, v: Array) -> Array:
        # The heads of a group become rows, so that k and v are not repeated.
        scores = f.product(f.reshape(q, (b, hkv, h // hkv * sq, d)) * d**-0.5, k, tb=True)
        result = f.product(weights_along(f, scores if mask is None else scores + mask, -1), v)
        return f.reshape(result if seen is None else result * seen, (b, h, sq, d))

    return attend


@operation
def attn_linear(f: Framework, case: Case) -> Function:
    b, h, s, d = map(case.integer, ("b", "h", "s", "d"))

    def feature(x: Array) -> Array:
        return f.where(x > 0, x + 1, f.math.exp(x))

    def attend(q: Array, k: Array, v: Array) -> Array:
        q, k = feature(q), feature(k)
        norms = f.product(q, f.total(k, 2, keep=True), tb=True)
        return f.product(q, f.product(k, v, ta=True)) / norms

    padding = constant(f, case, np.zeros((b, h, -s % ATTENTION_CHUNK, d)))
    lower = constant(f, case, np.tri(ATTENTION_CHUNK))

    def chunked(x: Array) -> Array:
        whole = f.concat([x, padding], 2) if s % ATTENTION_CHUNK else x
        return f.reshape(whole, (b, h, -1, ATTENTION_CHUNK, d))

    def attend_causally(q: Array, k: Array, v: Array) -> Array:
        """Quadratic within a chunk, and through running sums between chunks."""
        q, k = feature(q), feature(k)
        norms = f.total(q * f.math.cumsum(k, 2), 3, keep=True)
        q, k, v = chunked(q), chunked(k), chunked(v)
        states = f.product(k, v, ta=True)
        earlier = f.product(q, f.math.cumsum(states, 2) - states)
        sums = earlier + f.product(f.product(q, k, tb=True) * lower, v)
        return f.reshape(sums, (b, h, -1, d))[:, :, :s] / norms

    return attend_causally if case.flag("causal") else attend


# Signals.


def as_complex(case: Case) -> None:
    """Makes an FFT's input complex, unless it is real."""
    if case.keys["kind"] != "r2c":
        x = case.inputs["x"]
        case.inputs["x"] = x.view(np.result_type(x.dtype, np.complex64))[..., 0]


def hann(case: Case) -> Array:
    window = case.integer("window")
    values = 0.5 - 0.5 * np.cos(2 * np.pi * np.arange(window) / window)
    return values.astype(case.inputs["x"].dtype)


@operation
def fftconv(f: Framework, case: Case) -> Function:
    outputs = case.integer("n") + case.integer("taps") - 1
    size = min(odd << ((outputs - 1) // odd).bit_length() for odd in (2, 6, 10, 18))
    size = max(2, min(size, 1 << (outputs - 1).bit_length()))
    spectrum = f.finish(f.rfft(f.upload(case.inputs.pop("h")), size))
    return lambda x: f.irfft(f.rfft(x, size) * spectrum, size)[:outputs]


@operation
def filter2d(f: Framework, case: Case) -> Function:
    if case.dtype != "f32":
        raise Unsupported("it has no 2-D filter, and its convolution is for f32")
    h, w, k = map(case.integer, ("h", "w", "k"))
    case.inputs = {name: array[None, :, :, None] for name, array in case.inputs.items()}
    convolve = f.convolver(case, "weight", Convolution((k // 2, k // 2)))
    return lambda x, weight: convolve(x, weight)[0, :h, :w, 0]


# Models.


@operation
def mlp_infer(f: Framework, case: Case) -> Function:
    return lambda x, w1, w2: f.relu(x @ w1) @ w2


def training_step(f: Framework) -> Function:
    """With the gradients written out, which is faster than automatic differentiation."""

    def step(x: Array, w1: Array, w2: Array, target: Array) -> tuple[Array, Array, Array]:
        hidden = f.relu(x @ w1)
        error = hidden @ w2 - target
        descent = -2 * LEARNING_RATE * error
        back = f.product(descent, w2, tb=True) * f.cast(hidden > 0, "f32")
        loss = f.total(error * error, (0, 1), keep=True)
        return w1 + f.product(x, back, ta=True), w2 + f.product(hidden, descent, ta=True), loss

    return step


def training(f: Framework, case: Case, step: Function) -> Function:
    def train(x: Array, w1: Array, w2: Array, target: Array) -> Array:
        losses = []
        for _ in range(case.integer("steps")):
            w1, w2, loss = step(x, w1, w2, target)
            losses.append(loss)
        return f.concat(losses, 0)

    return train


@operation
def unet(f: Framework, case: Case) -> Function:
    layers = [f.convolver(case, f"w{layer}", Convolution((1, 1))) for layer in range(1, 6)]

    def infer(x: Array, *parameters: Array) -> Array:
        def layer(index: int, image: Array) -> Array:
            return layers[index](image, parameters[index], parameters[5 + index])

        first = f.relu(layer(0, x))
        second = f.relu(layer(1, f.pool(first)))
        third = f.relu(layer(2, f.pool(second)))
        fourth = f.relu(layer(3, f.concat([f.enlarge(third), second], 3)))
        return layer(4, f.concat([f.enlarge(fourth), first], 3))

    return infer
