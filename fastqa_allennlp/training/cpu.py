"""Process-wide settings that speed up training on a CPU."""

import ctypes
import os
import platform
from itertools import count

import torch

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from <malloc.h>
_OMP_PAUSE_SOFT = 1  # from <omp.h>
_BATCHES_BETWEEN_TRIMS = 250  # each trim costs a second or two of page faults


class CpuRuntimeSettings:
    """Flushes denormals, raises glibc's mmap and trim thresholds, and shrinks torch's oneDNN cache.

    An LSTM's vanishing gradients become denormal numbers, which are many times slower. By default glibc unmaps each
    large tensor, so its pages fault again at the next step. torch's cache per batch shape duplicates oneDNN's own.
    """

    def __init__(self) -> None:
        self._batch_counter = count()
        self._glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
        self._flush_denormals(True)
        os.environ.setdefault("LRU_CACHE_CAPACITY", "1")
        if self._glibc:
            for setting in (_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD):
                self._glibc.mallopt(setting, 1 << 30)

    def trim_heap_periodically(self) -> None:
        """Periodically return free pages to the kernel, to bound heap fragmentation."""
        if self._glibc and next(self._batch_counter) % _BATCHES_BETWEEN_TRIMS == 0:
            self._glibc.malloc_trim(0)

    def restore_denormals(self) -> None:
        self._flush_denormals(False)

    def _flush_denormals(self, flush: bool) -> None:
        """torch sets only the calling thread's mode, so GNU OpenMP's threads are released and new ones inherit it."""
        torch.set_flush_denormal(flush)
        if pause := getattr(self._glibc, "omp_pause_resource_all", None):
            pause(_OMP_PAUSE_SOFT)
