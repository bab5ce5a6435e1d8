"""What a framework must offer for every workload to be composed from it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from protocol import Array, Case

Function = Callable[..., Array]
"""From a case's inputs, in order, to its result."""

Forms = dict[str, Function]
"""Ways to compute one result, by name. The fastest is taken."""


@dataclass(frozen=True)
class Convolution:
    """Of images [n,h,w,c] with weights [o,k,k,c/groups]."""

    pad: tuple[int, int]
    stride: int = 1
    dilation: int = 1
    groups: int = 1


class Framework(ABC):
    """The defaults are NumPy's spellings."""

    device = "cpu"
    math: Any
    """Has exp, log, sqrt, log1p, expm1, tanh, abs, add, multiply, cumsum and argmax."""
    fft: Any
    """Has rfft and irfft, taking a length."""
    has_views = True
    rounds_once: frozenset[str] = frozenset()
    """The operations that are accurate in 16 bits. The others are computed in f32."""

    @abstractmethod
    def upload(self, array: Array) -> Array:
        """From NumPy, where uint16 stands for bf16."""

    @abstractmethod
    def download(self, array: Array) -> Array: ...

    @abstractmethod
    def finish(self, array: Array) -> Array:
        """Forces lazy work, and makes the result contiguous."""

    @abstractmethod
    def cast(self, x: Array, dtype: str) -> Array: ...

    @abstractmethod
    def erf(self, x: Array) -> Array: ...

    @abstractmethod
    def own_forms(self, case: Case) -> Forms:
        """The framework's own operation for the case; empty if it is to be composed."""

    def wait(self) -> None:
        """Returns when the device is idle."""
        return

    def allow_tf32(self, allowed: bool) -> None:
        """Sets whether a GPU may round the factors of f32 products to TF32."""
        return

    def variants(self, case: Case, function: Function) -> Forms:
        """The modes in which the framework can run a function, by a suffix for its name."""
        return {"": function}

    def convolver(self, case: Case, weight: str, shape: Convolution) -> Function:
        """Repacks that input, and gives a function of x, the weights, and a bias or None."""
        raise NotImplementedError

    def permute(self, x: Array, axes: Sequence[int]) -> Array:
        return x.transpose(axes)

    def reshape(self, x: Array, shape: Sequence[int]) -> Array:
        return x.reshape(shape)

    def concat(self, parts: Sequence[Array], axis: int) -> Array:
        return self.math.concatenate(parts, axis)

    def total(self, x: Array, axes: int | tuple[int, ...], keep: bool = False) -> Array:
        return x.sum(axis=axes, keepdims=keep)

    def greatest(self, x: Array, axis: int) -> Array:
        """Keeps the axis."""
        return x.max(axis=axis, keepdims=True)

    def relu(self, x: Array) -> Array:
        return self.math.maximum(x, 0)

    def where(self, condition: Array, chosen: Array, other: Array) -> Array:
        return self.math.where(condition, chosen, other)

    def pick(self, x: Array, columns: Array) -> Array:
        """One element of each row."""
        return self.math.take_along_axis(x, columns[:, None], 1)

    def product(self, a: Array, b: Array, ta: bool = False, tb: bool = False) -> Array:
        return (a.swapaxes(-1, -2) if ta else a) @ (b.swapaxes(-1, -2) if tb else b)

    def rfft(self, x: Array, size: int) -> Array:
        return self.fft.rfft(x, size)

    def irfft(self, x: Array, size: int) -> Array:
        return self.fft.irfft(x, size)

    def activation(self, case: Case) -> Function | None:
        """Its own form of the case's `act`, if it has one."""
        return None

    def pool(self, x: Array) -> Array:
        """The greatest of each 2 x 2 pixels."""
        n, h, w, c = x.shape
        return self.reshape(x, (n, h // 2, 2, w // 2, 2, c)).max(axis=(2, 4))

    def enlarge(self, x: Array) -> Array:
        """Each pixel becomes 2 x 2."""
        return self.math.repeat(self.math.repeat(x, 2, 2), 2, 1)
