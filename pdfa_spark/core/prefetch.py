"""The processor's prefetch instruction, which numba does not offer."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_READING, _KEEP_NEAR, _DATA = 0, 3, 1  # the arguments of llvm.prefetch


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    """In compiled code, `prefetch(array, index)` starts to bring an item into the cache, and does not wait.

    The array is flat and contiguous. An index outside it does no harm.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        items = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(items, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        instruction = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(instruction, [address, *map(cgutils.int32_t, (_READING, _KEEP_NEAR, _DATA))])

    return types.void(array, types.intp), generate


prefetch: Any = intrinsic(_prefetch)
