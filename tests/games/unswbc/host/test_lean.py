"""A lean module against the full one, on programs made for the purpose."""

import random

import pytest
from unswbc import metering
from wasmtime import Func, FuncType, Instance, Module, Store, Trap, wat2wasm

from gatekeeper.games.unswbc.host import modules
from gatekeeper.games.unswbc.host.lean import leaner

REMAINING, EXHAUSTED = metering.REMAINING.decode(), metering.EXHAUSTED.decode()
DICE = """(func $dice (result i32)
  (global.set $state (i32.add (i32.mul (global.get $state) (i32.const 1664525)) (i32.const 12345)))
  (i32.shr_u (global.get $state) (i32.const 30)))"""
# Without a call, so that what is owed carries across it.
COIN = """(i32.shr_u (local.tee 0 (i32.add (i32.mul (local.get 0) (i32.const 69069)) (i32.const 1)))
  (i32.const 30))"""


def statements(draw, depth):
    def label():
        return draw.randrange(depth + 1)

    def inner():
        return statements(draw, depth + 1) if depth < 4 else "nop"

    makers = [
        lambda: "nop " * draw.randrange(9),
        lambda: "(call $look)",
        lambda: "(local.set 0 (i32.xor (local.get 0) (call $dice)))",
        lambda: f"(memory.fill (i32.const 0) (i32.const 0) (i32.const {draw.randrange(99)}))",
        lambda: f"(block {inner()})",
        lambda: f"(loop {inner()})",
        lambda: f"(try_table {inner()})",
        lambda: f"(if {COIN} (then {inner()}))",
        lambda: f"(if {COIN} (then {inner()}) (else {inner()}))",
        lambda: f"(br_if {label()} (i32.eqz {COIN}))",
        lambda: f"(br {label()})",
        lambda: f"(br_table {label()} {label()} {label()} {COIN})",
        lambda: "return",
    ]
    weights = 3, 2, 1, 1, 3, 2, 1, 3, 3, 4, 0.5, 0.7, 0.2
    return " ".join(make() for make in draw.choices(makers, weights, k=draw.randint(1, 5)))


def meter_readings(wasm):
    """At each call out of the module, and when its points have run out."""
    store, seen = Store(modules.engine(False)), []
    look = Func(store, FuncType([], []), lambda: seen.append(exports[REMAINING].value(store)))
    exports = Instance(store, Module(store.engine, wasm), [look]).exports(store)
    with pytest.raises(Trap):
        exports["run"](store)
    return seen, exports[REMAINING].value(store), exports[EXHAUSTED].value(store)


@pytest.mark.parametrize("seed", range(10))
def test_the_meter_is_exact_at_every_call_and_when_it_runs_out(seed):
    draw = random.Random(seed)
    for _ in range(20):
        text = f"""(module (import "" "look" (func $look)) (memory 1)
          (global $state (mut i32) (i32.const {seed})) {DICE}
          (func $wander (param i32) {statements(draw, 0)})
          (func (export "run") (loop (call $wander (global.get $state))
            (drop (call $dice)) (call $look) (br 0))))"""
        full = metering.instrument(bytes(wat2wasm(text)), draw.randrange(2000, 6000))
        assert meter_readings(leaner(full)) == meter_readings(full), text


def test_most_charges_go():
    branches = "(br_if 0 (local.get 0)) " + "(block nop) " * 20
    full = metering.instrument(bytes(wat2wasm(f"(module (func (param i32) {branches}))")))
    of_the_global, of_a_local = b"\x7d\x24\x00", b"\x7d\x21"
    assert (full.count(of_the_global), leaner(full).count(of_the_global)) == (22, 0)
    assert leaner(full).count(of_a_local) == 2


def atomic_instructions():
    for kind, widths in ("i32", ("", "8", "16")), ("i64", ("", "8", "16", "32")):
        for width in widths:
            unsigned = "_u" if width else ""
            yield kind, f"{kind}.atomic.load{width}{unsigned}", 0
            yield kind, f"{kind}.atomic.store{width}", 1
            for operation in "add", "sub", "and", "or", "xor", "xchg", "cmpxchg":
                name = f"{kind}.atomic.rmw{width}.{operation}{unsigned}"
                yield kind, name, 1 + (operation == "cmpxchg")


@pytest.mark.parametrize(("kind", "name", "operands"), [*atomic_instructions()])
def test_an_atomic_instruction_does_what_it_did(kind, name, operands):
    given = " ".join(f"(local.get {index})" for index in range(1 + operands))
    nothing = f"({kind}.const 0)" if "store" in name else ""
    text = f"""(module (memory 1 1 shared) (func (export "try") (param i32 {kind} {kind})
      (result {kind} i64) (local f32) (i64.store (i32.const 8) (i64.const -3))
      atomic.fence ({name} offset=8 {given}) {nothing} (i64.load (i32.const 8))))"""
    full = metering.instrument(bytes(wat2wasm(text)), 10**6)

    def outcomes(wasm):
        store = Store(modules.engine(False))
        attempt = Instance(store, Module(store.engine, wasm), []).exports(store)["try"]
        for arguments in (0, -3, 77), (0, 0x1FD, -9), (0, 5, 6), (1, -1, 2), (65536, 1, 1):
            try:
                yield attempt(store, *arguments)
            except Trap as trap:
                yield trap.trap_code

    assert [*outcomes(leaner(full))] == [*outcomes(full)]
