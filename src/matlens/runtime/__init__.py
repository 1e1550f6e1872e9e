"""Where and within what limits work runs: cores, memory, time, checkpoints, clusters and progress."""

from matlens.runtime.progress import Progress
from matlens.runtime.runtime import Runtime, current

__all__ = ["Progress", "Runtime", "current"]
