"""The child's side of kernels_extern's line protocol, for any peer written in Python."""

import gc
import os
import sys
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

import numpy as np

Array = Any
"""An array of NumPy or of a framework."""


class Unsupported(Exception):
    """Makes the row a skip."""


class Case:
    """An operation, its keys, and its inputs in order. bf16 comes as uint16 bits."""

    def __init__(self, op: str, fields: list[str], folder: Path) -> None:
        self.op = op
        self.keys = dict(field.split("=", 1) for field in fields)
        self.allows_tf32 = self.keys.get("dtype") == "tf32"
        self.dtype = "f32" if self.allows_tf32 else self.keys.get("dtype", "f32")
        self.inputs: dict[str, Array] = {
            name: np.load(folder / f"{name}.npy") for name in self.keys["inputs"].split(",")
        }

    def integer(self, key: str) -> int:
        return int(self.keys[key])

    def flag(self, key: str) -> bool:
        return self.keys[key] == "1"

    def sizes(self, key: str) -> tuple[int, ...]:
        """A shape, or a list of axes."""
        return tuple(int(size) for size in self.keys[key].replace("_", "x").split("x"))


@dataclass
class Plan:
    """A case made ready."""

    description: str
    step: Callable[[], Array]
    """Does the whole work once, or at least sends it to the device."""
    wait: Callable[[], None]
    """Returns when the device has done all that was sent."""
    to_numpy: Callable[[Array], Array]

    def seconds(self, iterations: int) -> float:
        step = self.step
        self.wait()
        start = time.perf_counter()
        for _ in range(iterations):
            step()
        self.wait()
        return time.perf_counter() - start


def take_stdout() -> TextIO:
    """Keeps the standard output for replies; whatever a library prints goes to stderr."""
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    return replies


def serve(prepare: Callable[[Case], Plan], replies: TextIO) -> None:
    """Answers requests until the input ends."""
    folder = Path(os.environ["KERNELS_DATA"])
    plans: list[Plan] = []

    def answer(verb: str, *words: str) -> str:
        if verb == "prepare":
            plans.clear()
            gc.collect()
            plans.append(prepare(Case(words[0], list(words[1:]), folder)))
            return plans[0].description
        if verb == "run":
            np.save(folder / "out.npy", plans[0].to_numpy(plans[0].step()))
            return ""
        if verb == "time":
            return repr(plans[0].seconds(int(words[0])))
        raise ValueError(f"unknown request {verb}")

    # Garbage is collected between cases, and never in a timing.
    gc.freeze()
    gc.disable()
    print("ready 1", file=replies)
    for line in sys.stdin:
        try:
            reply = f"ok {answer(*line.split())}"
        except Unsupported as reason:
            reply = f"unsupported {reason}"
        except Exception as error:
            traceback.print_exc()
            reply = f"error {type(error).__name__}: {error}"
        print(" ".join(reply.split()), file=replies)
