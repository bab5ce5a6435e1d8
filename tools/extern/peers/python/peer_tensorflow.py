"""TensorFlow: eager, as a graph or through XLA, whichever is fastest for the case."""

import math
import sys
from collections.abc import Callable, Sequence

import numpy as np
import tensorflow as tf

import composed
from framework import Convolution, Forms, Framework, Function
from protocol import Array, Case, Unsupported

DTYPES = {"f32": tf.float32, "f64": tf.float64, "f16": tf.float16, "bf16": tf.bfloat16}


def along_last(axis: int, function: Function) -> Function:
    def moved(x: Array) -> Array:
        axes = list(range(len(x.shape)))
        if axis == axes[-1]:
            return function(x)
        axes[axis], axes[-1] = axes[-1], axes[axis]
        return tf.transpose(function(tf.transpose(x, axes)), axes)

    return moved


class Peer(Framework):
    math = tf.math
    has_views = False
    rounds_once = frozenset(
        [
            "add",
            "mul",
            "exp",
            "log",
            "sqrt",
            "relu",
            "relu6",
            "step",
            "argmax",
            "concat",
            "transpose",
        ]
    )

    def __init__(self, threads: int, gpu: bool) -> None:
        # Operations run one at a time, each on all the threads.
        tf.config.threading.set_intra_op_parallelism_threads(threads)
        tf.config.threading.set_inter_op_parallelism_threads(1)
        devices = tf.config.list_physical_devices("GPU")[:1] if gpu else []
        tf.config.set_visible_devices(devices, "GPU")
        if gpu and not devices:
            sys.exit("this TensorFlow finds no GPU")
        for device in devices:
            tf.config.experimental.set_memory_growth(device, True)
            self.device = tf.config.experimental.get_device_details(device).get(
                "device_name", "gpu"
            )

    def upload(self, array: Array) -> Array:
        tensor = tf.identity(tf.constant(array))
        return tf.bitcast(tensor, tf.bfloat16) if array.dtype == np.uint16 else tensor

    def download(self, array: Array) -> Array:
        return (tf.bitcast(array, tf.uint16) if array.dtype == tf.bfloat16 else array).numpy()

    def finish(self, array: Array) -> Array:
        return array

    def wait(self) -> None:
        if self.device != "cpu":
            tf.test.experimental.sync_devices()

    def variants(self, case: Case, function: Function) -> Forms:
        # The inputs are arguments, so that no optimiser can fold the work away.
        return {
            ", eager": function,
            ", graph": tf.function(function, autograph=False),
            ", XLA": tf.function(function, autograph=False, jit_compile=True),
        }

    def allow_tf32(self, allowed: bool) -> None:
        tf.config.experimental.enable_tensor_float_32_execution(allowed)

    def cast(self, x: Array, dtype: str) -> Array:
        return tf.cast(x, DTYPES[dtype])

    def erf(self, x: Array) -> Array:
        return tf.math.erf(x)

    def permute(self, x: Array, axes: Sequence[int]) -> Array:
        return tf.transpose(x, axes)

    def reshape(self, x: Array, shape: Sequence[int]) -> Array:
        return tf.reshape(x, shape)

    def concat(self, parts: Sequence[Array], axis: int) -> Array:
        return tf.concat(parts, axis)

    def total(self, x: Array, axes: int | tuple[int, ...], keep: bool = False) -> Array:
        return tf.reduce_sum(x, axes, keep)

    def greatest(self, x: Array, axis: int) -> Array:
        return tf.reduce_max(x, axis, True)

    def relu(self, x: Array) -> Array:
        return tf.nn.relu(x)

    def where(self, condition: Array, chosen: Array, other: Array) -> Array:
        return tf.where(condition, chosen, other)

    def pick(self, x: Array, columns: Array) -> Array:
        return tf.gather(x, columns[:, None], batch_dims=1)

    def product(self, a: Array, b: Array, ta: bool = False, tb: bool = False) -> Array:
        return tf.matmul(a, b, ta, tb)

    def rfft(self, x: Array, size: int) -> Array:
        return tf.signal.rfft(x, [size])

    def irfft(self, x: Array, size: int) -> Array:
        return tf.signal.irfft(x, [size])

    def activation(self, case: Case) -> Function | None:
        name = case.keys["act"]
        return None if (name, case.dtype) == ("gelu", "f64") else getattr(tf.nn, name, None)

    def pool(self, x: Array) -> Array:
        return tf.nn.max_pool2d(x, 2, 2, "VALID")

    def enlarge(self, x: Array) -> Array:
        return tf.image.resize(x, (2 * x.shape[1], 2 * x.shape[2]), "nearest")

    def convolver(self, case: Case, weight: str, shape: Convolution) -> Function:
        filters = case.inputs[weight].transpose(1, 2, 3, 0)
        depthwise = shape.groups > 1 and filters.shape[2] == 1 and shape.dilation == 1
        if depthwise:
            filters = filters.reshape(*filters.shape[:2], shape.groups, -1)
        case.inputs[weight] = np.ascontiguousarray(filters)
        padding = [[0, 0], [shape.pad[0]] * 2, [shape.pad[1]] * 2, [0, 0]]
        spans = [(size - 1) * shape.dilation for size in filters.shape[:2]]
        same = shape.stride == 1 and spans == [2 * pad for pad in shape.pad]
        mode = "SAME" if same else "VALID" if not any(shape.pad) else None
        strides = [1, shape.stride, shape.stride, 1]

        def convolve(x: Array, weights: Array, bias: Array = None) -> Array:
            if depthwise:
                # Given a list of paddings, it aborts.
                padded = x if mode else tf.pad(x, padding)
                y = tf.nn.depthwise_conv2d(padded, weights, strides, mode or "VALID")
            else:
                y = tf.nn.conv2d(x, weights, strides, mode or padding, dilations=shape.dilation)
            return y if bias is None else tf.nn.bias_add(y, bias)

        return convolve

    def own_forms(self, case: Case) -> Forms:
        op, alpha = case.op, float(case.keys.get("alpha", 1))
        axis = case.integer("axis") if case.keys.get("axis", "").isdigit() else 0
        k = int(case.keys.get("k", 1))
        losses = tf.nn.sparse_softmax_cross_entropy_with_logits
        functions: dict[str, Function] = {
            "relu6": tf.nn.relu6,
            "silu": tf.nn.silu,
            "softplus": tf.nn.softplus,
            "log_sigmoid": tf.math.log_sigmoid,
            "selu": tf.nn.selu,
            "softmax": lambda x: tf.nn.softmax(x, axis),
            "logsumexp": lambda x: tf.reduce_logsumexp(x, axis),
            "cross_entropy": lambda x, target: tf.reduce_mean(losses(target, x)),
            "sort": lambda x: tf.sort(x, axis),
            "topk": along_last(axis, lambda x: tf.math.top_k(x, k).values),
        }
        if alpha == 1:
            functions["elu"] = functions["celu"] = tf.nn.elu
        # These hold their constants as f32.
        if case.dtype != "f64":
            functions["gelu"] = tf.nn.gelu
            functions["leaky_relu"] = functions["prelu"] = lambda x: tf.nn.leaky_relu(x, alpha)
        builders: dict[str, Callable[[Case], Forms]] = {
            "matmul": self.linear,
            "fft": self.transform,
            "stft": self.spectra,
        }
        if op in functions:
            return {op: functions[op]}
        return builders[op](case) if op in builders else {}

    def linear(self, case: Case) -> Forms:
        """In the form that the graph optimiser fuses."""
        if case.integer("batch") == 1:
            case.inputs.update({name: case.inputs[name][0] for name in "ab"})
        ta, tb = case.flag("ta"), case.flag("tb")

        def multiply(a: Array, b: Array, bias: Array = None) -> Array:
            y = tf.matmul(a, b, ta, tb)
            return y if bias is None else tf.nn.bias_add(y, bias)

        return {"matmul": composed.activated(self, case, multiply)}

    def transform(self, case: Case) -> Forms:
        composed.as_complex(case)
        shape, kind = case.sizes("shape"), case.keys["kind"]
        inverse = kind == "c2r" or case.flag("inverse")
        name = ("i" if inverse else "") + ("fft" if kind == "c2c" else "rfft")
        name += f"{len(shape)}d" if len(shape) > 1 else ""
        function, size = getattr(tf.signal, name), float(math.prod(shape))
        lengths = [] if kind == "c2c" else [shape]
        if inverse:
            return {name: lambda x: function(x, *lengths) * size}
        return {name: lambda x: function(x, *lengths)}

    def spectra(self, case: Case) -> Forms:
        window, hop = self.upload(composed.hann(case)), case.integer("hop")
        size = case.integer("window")
        if size < 2:
            raise Unsupported("its windows have at least two samples")
        return {"stft": lambda x: tf.signal.stft(x, size, hop, size, lambda _, dtype: window)}
