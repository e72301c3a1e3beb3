"""The one way that kernels are compiled, and the arithmetic that they share."""

import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba.extending
import numpy as np
from llvmlite import ir
from numba.core.base import BaseContext
from numpy.typing import DTypeLike

from skser.numerics.kernel_cache import CachedKernel

# Numba's type hints leave out some options, and do not describe intrinsics.
njit: Any = numba.njit
intrinsic: Any = numba.extending.intrinsic

LANES = 8
"""Float32 values in one AVX2 vector. Innermost loops are padded to a multiple of it."""

CACHE_LINE = 64
_LN2 = np.log(2.0)


Function = TypeVar("Function", bound=Callable[..., object])


def _compiler(fastmath: bool | set[str]) -> Callable[[Function], Function]:
    options = {"nopython": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}

    def compile_lazily(function: Function) -> Function:
        compiled = CachedKernel(function, targetoptions={**options, "fastmath": fastmath})
        compiled.enable_caching()
        return cast(Function, compiled)

    return compile_lazily


# Kernels are serial and release the GIL, so that threads can share the work. They assume finite
# values: `fastmath` drops NaN tests.
kernel = _compiler(fastmath=True)
# For loops whose sums are already in the fastest order.
in_order_kernel = _compiler(fastmath={"contract"})
# For functions that only kernels call. If they were not inlined, a fresh kernel and its cached
# copy would call differently optimised versions of them, and round differently.
subroutine = njit(inline="always")
# For the small ones that a vectorised loop calls, which LLVM inlines better than Numba does.
inlined = njit(
    fastmath={"contract"},
    error_model="numpy",
    forceinline=True,
    no_cpython_wrapper=True,
    no_cfunc_wrapper=True,
)


def padded(size: int, multiple: int = LANES) -> int:
    """Round `size` up to whole vectors."""
    return -(-size // multiple) * multiple


def aligned_empty(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> np.ndarray:
    """An array that starts on a cache line, so that no vector load straddles two."""
    memory = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, memory, offset=-memory.ctypes.data % CACHE_LINE)


def aligned(values: np.ndarray) -> np.ndarray:
    """A copy that starts on a cache line."""
    copy = aligned_empty(values.shape, values.dtype)
    copy[...] = values
    return copy


@intrinsic
def prefetch(typing_context: object, address: object) -> tuple[object, Callable[..., None]]:
    """In a kernel, start loading an address into the cache. Any address is harmless."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: object, arguments: list[ir.Value]
    ) -> None:
        pointer, flag = builder.inttoptr(arguments[0], ir.IntType(8).as_pointer()), ir.IntType(32)
        form = ir.FunctionType(ir.VoidType(), [pointer.type, flag, flag, flag])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer.type], form)
        builder.call(function, [pointer, flag(0), flag(3), flag(1)])  # To read, keep near, as data.

    return numba.void(numba.intp), generate


# Calls into the C maths library stop a loop from being vectorised; these polynomials do not.


@inlined
def fast_log2(x: np.float32) -> np.float32:
    """Base-2 logarithm of a positive normal float32, to about 2e-6."""
    bits = np.float32(x).view(np.int32)
    exponent = np.int32(np.int32(bits - np.int32(0x3F3504F3)) >> np.int32(23))
    mantissa = np.int32(bits - np.int32(exponent << np.int32(23))).view(np.float32)
    s = (mantissa - np.float32(1)) / (mantissa + np.float32(1))
    series = np.float32(2 / 3 / _LN2) + s * s * np.float32(2 / 5 / _LN2)
    return np.float32(exponent) + s * (np.float32(2 / _LN2) + s * s * series)


@inlined
def fast_exp2(x: np.float32) -> np.float32:
    """Two to the power of `x` below 127, to a relative 3e-7. It never falls below 2 ** -60."""
    x = max(x, np.float32(-60))
    whole = np.rint(x)
    f = x - whole
    series = np.float32(_LN2**5 / 120) + f * np.float32(_LN2**6 / 720)
    series = np.float32(_LN2**4 / 24) + f * series
    series = np.float32(_LN2**3 / 6) + f * series
    series = np.float32(_LN2**2 / 2) + f * series
    series = np.float32(1) + f * (np.float32(_LN2) + f * series)
    return series * np.int32(np.int32(np.int32(whole) + np.int32(127)) << np.int32(23)).view(
        np.float32
    )
