"""Tries another corner of the sandbox each round. On a map 9 or 10 wide, dragon 0 fails."""

# It runs in the sandbox, beside modules that only exist there.
# mypy: ignore-errors

import ctypes
import os
import random
import sys
import time

import helper
import numpy
from parts import greeting

dragon, game = helper.init()


def clocks():
    return time.time_ns(), time.monotonic_ns(), time.perf_counter_ns(), time.process_time_ns()


def sleep():
    time.sleep(86400)
    return time.time()


def entropy():
    return random.random(), os.urandom(5), hash("text"), id(object()), numpy.arange(9).sum()


def streams():
    print("ENDTURN", file=sys.stderr)
    print("LOG in", end="", flush=True)
    print(" two")
    return ctypes.string_at(id(dragon), 1)


def files():
    try:
        os.open("new", os.O_CREAT)
    except OSError as error:
        denied = error.errno
    data = os.read(os.open("/bot/data.txt", os.O_RDONLY), 99)
    names = [entry.name for folder in ("/", "/bot", ".") for entry in os.scandir(folder)]
    missing = [os.access(path, os.F_OK) for path in ("nothing", "data.txt/x", "x" * 300)]
    return denied, data, names, missing, greeting.TEXT


def surroundings():
    return sorted(os.environ.items()), sys.argv, len(bytearray(5 << 20))


PROBES = clocks, sleep, entropy, streams, files, surroundings
while helper.update(dragon, game):
    number = game.get_round_num()
    if number == 2 and dragon.get_id() == 0:
        while game.width == 10:
            pass
        if game.width == 9:
            raise ValueError("no way out")
    if number < len(PROBES):
        dragon.output_log(PROBES[number]())
        if number == 1 and dragon.get_id() < 2:
            dragon.do_split(2)
        else:
            dragon.make_move(dragon.get_dir())
    if number != 3:
        helper.end_turn()
    if number == 4:
        sum(range(1000))
