"""The parts of wasmtime's C API that its Python package wraps too slowly, or not at all."""

import ctypes
from collections.abc import Callable, Sequence
from ctypes import CFUNCTYPE, POINTER, byref, c_bool, c_size_t, c_void_p, cast
from struct import Struct
from typing import Any

from wasmtime import Func, FuncType, Instance, Module, Store, Trap, Val, ValType, WasmtimeError
from wasmtime import Linker as PlainLinker
from wasmtime import _bindings as api
from wasmtime import _func as calls
from wasmtime._extern import wrap_extern
from wasmtime._ffi import dll

_NO_FINALIZER = cast(0, CFUNCTYPE(None, c_void_p))
# Each argument and result of a raw call fills sixteen bytes.
_RAW = {"i32": "i12x", "i64": "q8x", "f32": "f12x", "f64": "d8x"}
# Plain addresses, because ctypes takes longer to build typed pointers than to make the call.
_RawCallback = CFUNCTYPE(c_size_t, c_void_p, c_void_p, c_void_p, c_size_t)
_poll = CFUNCTYPE(c_bool, c_void_p)(("wasmtime_call_future_poll", dll))


class Linker(PlainLinker):
    """A linker whose host functions cost a microsecond a call. It must outlive its instances."""

    def __init__(self, *args: Any):
        super().__init__(*args)
        self.allow_shadowing = True
        self._callbacks: list[object] = []

    def close(self) -> None:
        super().close()
        self._callbacks.clear()

    def define_raw(
        self,
        module: str,
        name: str,
        signature: tuple[Sequence[str], Sequence[str]],
        function: Callable[..., int | None],
    ) -> None:
        params, results = signature
        callback = _raw_callback(params, bool(results), function)
        self._callbacks.append(callback)
        kind = FuncType(*([getattr(ValType, each)() for each in side] for side in signature))
        typed = cast(callback, api.wasmtime_func_unchecked_callback_t)
        self._define(api.wasmtime_linker_define_func_unchecked, module, name, kind, typed)

    def define_pause(self, module: str, name: str) -> None:
        """Defines a function that suspends the Fiber which calls it."""
        typed = cast(_PAUSE, api.wasmtime_func_async_callback_t)
        self._define(api.wasmtime_linker_define_async_func, module, name, FuncType([], []), typed)

    def instantiate_pausable(self, store: Store, module: Module) -> Instance:
        instance = api.wasmtime_instance_t()
        begin = api.wasmtime_linker_instantiate_async
        Fiber(begin, self.ptr(), store._context(), module.ptr(), byref(instance)).resume()
        return Instance._from_raw(instance)

    def _define(
        self, define: Callable[..., Any], module: str, name: str, kind: FuncType, callback: object
    ) -> None:
        names = (*_counted(module), *_counted(name))
        if error := define(self.ptr(), *names, kind.ptr(), callback, None, _NO_FINALIZER):
            raise WasmtimeError._from_ptr(error)


def export(store: Store, instance: Instance, name: str) -> Any:
    """One export or None, without wrapping the thousands of others that an interpreter has."""
    item = api.wasmtime_extern_t()
    where = store._context(), byref(instance._instance)
    found = api.wasmtime_instance_export_get(*where, *_counted(name), byref(item))
    return wrap_extern(item) if found else None


def view(address: int, size: int) -> memoryview:
    """The bytes at an address. The view is valid only while their owner lives."""
    return memoryview((ctypes.c_ubyte * size).from_address(address)).cast("B")


class Fiber:
    """A call into WebAssembly on a stack of its own, so that it can pause without a thread."""

    def __init__(self, begin: Callable[..., Any], *arguments: object):
        self._arguments = arguments  # The runtime borrows them until the call ends.
        self._trap = POINTER(api.wasm_trap_t)()
        self._error = POINTER(api.wasmtime_error_t)()
        self._future = begin(*arguments, byref(self._trap), byref(self._error))
        self._address = ctypes.addressof(self._future.contents)

    def resume(self) -> bool:
        """Runs to the next pause or the end, and says whether it paused. Raises what stopped it."""
        if not _poll(self._address):
            return True
        self.close()
        if self._trap or self._error:
            failure = (
                Trap._from_ptr(self._trap) if self._trap else WasmtimeError._from_ptr(self._error)
            )
            calls.maybe_raise_last_exn()
            raise failure
        return False

    def close(self) -> None:
        """Abandons the call. This must come before its store is closed."""
        if self._address:
            api.wasmtime_call_future_delete(self._future)
            self._address = 0


class Call(Fiber):
    def __init__(self, store: Store, function: Func, *arguments: float):
        self._store = store
        kind = function.type(store)
        given = (api.wasmtime_val_t * len(arguments))()
        for index, (param, value) in enumerate(zip(kind.params, arguments, strict=True)):
            given[index] = Val._convert_to_raw(store, param, value)
        self._results = (api.wasmtime_val_t * len(kind.results))()
        target = store._context(), byref(function._func)
        values = given, len(given), self._results, len(self._results)
        super().__init__(api.wasmtime_func_call_async, *target, *values)

    @property
    def results(self) -> list[object]:
        return [Val._from_raw(self._store, result).value for result in self._results]


def _counted(text: str) -> tuple[bytes, int]:
    encoded = text.encode()
    return encoded, len(encoded)


def _raw_callback(params: Sequence[str], returns: bool, function: Callable[..., Any]) -> Any:
    layout = Struct("<" + "".join(_RAW[param] for param in params))
    unpack, slots = layout.unpack, (ctypes.c_char * layout.size).from_address
    result = ctypes.c_int64.from_address

    def callback(_data: int, _caller: int, values: int, _count: int) -> int:
        try:
            answer = function(*unpack(slots(values)))
            if returns:
                result(values).value = answer
        except BaseException as error:
            # An exception cannot cross WebAssembly. The package raises this one after the trap.
            calls.LAST_EXCEPTION = error  # type: ignore[assignment]
            return ctypes.addressof(Trap("stopped by the host")._consume().contents)
        return 0

    return _RawCallback(callback)


# The runtime asks whether a paused call may go on: once as it pauses, and again on each resume.
_pausing = False


def _may_go_on(_data: int) -> bool:
    global _pausing
    resumed, _pausing = not _pausing, False
    return resumed


def _pause(*arguments: int) -> None:
    global _pausing
    _pausing = True
    continuation = arguments[-1]
    c_void_p.from_address(continuation).value = _MAY_GO_ON_ADDRESS


_MAY_GO_ON = CFUNCTYPE(c_bool, c_void_p)(_may_go_on)
_MAY_GO_ON_ADDRESS = cast(_MAY_GO_ON, c_void_p).value
_PAUSE = CFUNCTYPE(None, *[c_void_p] * 8)(_pause)
