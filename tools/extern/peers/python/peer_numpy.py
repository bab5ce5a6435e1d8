"""NumPy and SciPy."""

from collections.abc import Callable
from functools import partial

import numpy as np
import scipy.fft
import scipy.ndimage
import scipy.signal
import scipy.special

import composed
from framework import Forms, Framework, Function
from protocol import Array, Case

DTYPES = {"f32": np.float32, "f64": np.float64, "f16": np.float16}
UFUNCS = {"add": np.add, "mul": np.multiply, "exp": np.exp, "log": np.log, "sqrt": np.sqrt}


def into_one_array(function: Function) -> Function:
    """Passes the first call's result as `out` to the later ones."""
    out = None

    def call(*arrays: Array) -> Array:
        nonlocal out
        out = function(*arrays, out=out, order="C")
        return out

    return call


def biquad(case: Case) -> Forms:
    n, block = case.integer("n"), case.integer("block")
    states = (case.integer("sections"), case.integer("channels"), 2)

    def stream(x: Array, sos: Array) -> Array:
        out, state = np.empty_like(x), np.zeros(states, x.dtype)
        for at in range(0, n, block):
            part = np.s_[:, at : at + block]
            out[part], state = scipy.signal.sosfilt(sos, x[part], zi=state)
        return out

    return {"sosfilt": stream if block < n else lambda x, sos: scipy.signal.sosfilt(sos, x)}


def fir(case: Case) -> Forms:
    n, block, taps = map(case.integer, ("n", "block", "taps"))

    def streaming(convolve: Function) -> Function:
        def stream(x: Array, h: Array) -> Array:
            out, history = np.empty_like(x), np.zeros(taps - 1, x.dtype)
            for at in range(0, n, block):
                known = np.concatenate([history, x[at : at + block]])
                out[at : at + block] = convolve(known, h, "valid")
                history = known[len(known) - taps + 1 :]
            return out

        return stream if block < n else lambda x, h: convolve(x, h)[:n]

    return {"convolve": streaming(np.convolve), "oaconvolve": streaming(scipy.signal.oaconvolve)}


def topk(case: Case) -> Forms:
    axis, k = case.integer("axis"), case.integer("k")
    before = (slice(None),) * axis
    last, reverse = (*before, slice(-k, None)), (*before, slice(None, None, -1))
    return {
        "partition": lambda x: np.sort(np.partition(x, -k, axis)[last], axis)[reverse],
        "sort": lambda x: np.sort(x, axis)[last][reverse],
    }


class Peer(Framework):
    math = np
    fft = scipy.fft
    rounds_once = frozenset(["add", "mul", "relu", "relu6", "step", "concat", "transpose"])

    def __init__(self, threads: int, gpu: bool) -> None:
        self.threads = threads

    def upload(self, array: Array) -> Array:
        return array

    def download(self, array: Array) -> Array:
        return array

    def finish(self, array: Array) -> Array:
        return np.ascontiguousarray(array)

    def cast(self, x: Array, dtype: str) -> Array:
        return x.astype(DTYPES[dtype], copy=False)

    def erf(self, x: Array) -> Array:
        return scipy.special.erf(x)

    def own_forms(self, case: Case) -> Forms:
        if case.op in UFUNCS:
            return {"ufunc": into_one_array(UFUNCS[case.op])}
        axis = case.integer("axis") if case.keys.get("axis", "").isdigit() else 0
        special, signal = scipy.special, scipy.signal
        builders: dict[str, Callable[[], Forms]] = {
            "relu6": lambda: {"clip": lambda x: np.clip(x, 0, 6)},
            "gelu": lambda: {"ndtr": lambda x: x * special.ndtr(x)} | composed.forms(self, case),
            "softmax": lambda: {"special.softmax": lambda x: special.softmax(x, axis)},
            "logsumexp": lambda: {"special.logsumexp": lambda x: special.logsumexp(x, axis)},
            "sort": lambda: {"sort": lambda x: np.sort(x, axis)},
            "topk": lambda: topk(case),
            "fft": lambda: self.transform(case),
            "biquad": lambda: biquad(case),
            "fir": lambda: fir(case),
            "fftconv": lambda: {"oaconvolve": signal.oaconvolve} | composed.forms(self, case),
            "stft": lambda: self.spectra(case),
            "resample": lambda: self.resampler(case.integer("up"), case.integer("down")),
            "filter2d": lambda: {"correlate": partial(scipy.ndimage.correlate, mode="constant")},
        }
        return builders.get(case.op, dict)()

    def transform(self, case: Case) -> Forms:
        composed.as_complex(case)
        shape, kind = case.sizes("shape"), case.keys["kind"]
        inverse = kind == "c2r" or case.flag("inverse")
        name = ("i" if inverse else "") + ("fft" if kind == "c2c" else "rfft")
        name += "n" if len(shape) > 1 else ""
        size = shape if len(shape) > 1 else shape[0]
        norm, threads = "forward" if inverse else "backward", self.threads
        of_scipy, of_numpy = getattr(scipy.fft, name), getattr(np.fft, name)
        forms: Forms = {f"scipy {name}": lambda x: of_scipy(x, size, norm=norm, workers=threads)}
        if len(shape) == 1:
            forms[f"numpy {name}"] = lambda x: of_numpy(x, size, norm=norm)
        return forms

    def spectra(self, case: Case) -> Forms:
        window, hop = composed.hann(case), case.integer("hop")

        def stft(x: Array) -> Array:
            frames = np.lib.stride_tricks.sliding_window_view(x, len(window))[::hop]
            return scipy.fft.rfft(frames * window, workers=self.threads)

        return {"rfft of frames": stft}

    def resampler(self, up: int, down: int) -> Forms:
        return {"upfirdn": lambda x, h: scipy.signal.upfirdn(h, x, up, down)}
