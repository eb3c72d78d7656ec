"""A mistake gives a few lines that name the user's own, and never a crash or a wrong value."""

import os
import signal
import subprocess
import sys

import pytest

import p2psim
from p2psim import InputError
from p2psim.simulation.engine import engine, pool

DECLARATIONS = """
class Settings:
    case: int = 0
    policy: Literal["push", "pull"] = "push"
class Pair(NamedTuple):
    peer: Int32
    age: Int8
class State:
    zero: int
    small: Int8
    items: list[int] = up_to(2)
    pairs: list[Pair] = up_to(2)
    weights: Array[float] = array_of(3)
    slots: Array[int] = array_of(3)
class Ping(Message):
    items: list[int] = up_to(1)
class Tick(Timer):
    pass
def on_ping(peer, ping): pass
def third(items):
    return items[2]
def on_join(peer):
    if peer.id == 1: peer.set_timer(Tick(), 3)
def on_tick(peer, tick):
    state = peer.state; zero = state.zero
"""
FIRST_LINE = DECLARATIONS.count("\n") + 1

AT_RUN_TIME = {
    "state.items[0] = 1": "no item 0 in a list or array of 0",
    "state.items.pop()": "no item -1",
    "state.items.remove(4)": "not in the list",
    "state.items.extend((1, 2, 3))": "the list is full: it holds up to 2",
    "state.weights[3] = 1": "out of bounds",
    "state.weights = np.ones(4)": "an array of 4 cannot fill a field of 3",
    "state.small = 128 + zero": "128 does not fit .* up to 127",
    "state.pairs.append(Pair(1, 300))": "300 does not fit",
    "state.zero = 1 // zero": "by zero",
    "state.weights[0] = 1 / state.weights[1]": "divi.* by zero",
    "state.weights = np.ones(3) / zero": "divi.* by zero",
    "state.zero = (2**62 + zero) * 4": "does not fit",
    "state.zero = 1 << 64 + zero": "does not fit|shift must be",
    "state.zero = 3 ** (50 + zero)": "does not fit",
    "state.zero = int(math.nan + zero)": "(?i)nan",
    "state.weights[0] = math.sqrt(zero - 1)": "math",
    "state.zero = sum([2**62, 2**62, zero])": "does not fit",
    "state.weights[0] = (zero - 3.0) ** 0.5": "number|no finite result",
    "state.zero = min(state.items)": "empty",
    "peer.send(2, Ping())": "no peer 2 to send to. They are 0 to 1",
    "peer.send(-1, Ping())": "no peer -1",
    "peer.send(0, Ping(), -5)": "size of -5",
    "peer.send(0, Ping([1, 2]))": "2 items do not fit a list that holds up to 1",
    "peer.set_timer(Tick(), -1)": "from zero to 100 years",
    "peer.cancel_timer(12)": "12 is not a handle",
    "peer.record('x', math.inf)": "finite",
    "peer.random.choice(state.items)": "nothing to choose from",
    "peer.random.integers(zero)": "no whole number from 0 up to 0",
    "peer.forecast(60)": "need `prediction:`",
    "assert zero, 'my own check'": "AssertionError: my own check",
    "state.zero = unset": "not been given a value|not associated with a value",
    "third(state.items)": "(?s)return items.2..*no item 2",
}


@pytest.mark.parametrize("case", range(len(AT_RUN_TIME)), ids=list(AT_RUN_TIME))
def test_at_run_time(play, compiled, case):
    lines = [f"    if peer.settings.case == {n}: {line}" for n, line in enumerate(AT_RUN_TIME)]
    source = DECLARATIONS + "    if zero: unset = 1\n" + "\n".join(lines)
    with pytest.raises(InputError, match=list(AT_RUN_TIME.values())[case]) as caught:
        play(source, settings={"case": case, "compiled": compiled})
    text = str(caught.value)
    assert text.startswith("protocols.mine, on peer 1 ('p1') at 3 s, failed:")
    assert f'mine.py", line {FIRST_LINE + 1 + case}, in on_tick' in text
    assert len(text) < 700


IN_BOTH_MODES = {
    "state.zero = 1 / 2": "must be a whole number",
    "state.items.append(0.5)": "must be a whole number",
    "state.items[zero / 1]": "must be a whole number",
    "state.slots[0] = 0.5": "must be a whole number",
    "state.items[1:] = [7]": "cannot be assigned",
    "state.zeor = 1": "no field 'zeor'. Did you mean 'zero'",
    "peer.settings.case = 1": "settings cannot be changed",
    "peer.mine = 1": "declare a field in State",
    "state.pairs.append((1, 2))": "must be a Pair",
    "state.pairs.age.clear()": "can only be read",
    "state.weights = 1.0": "NumPy array of 1 dimension",
    "state.slots = state.weights": "must be a whole number",
    "peer.send(0.5, Ping())": "receiver must be a whole number",
    "peer.send(0, Tick())": "one of this protocol's messages",
    "peer.send(0, 'hello')": "one of this protocol's messages",
    "peer.set_timer(Tick(), '1s')": "delay must be a number",
    "peer.count(str(zero))": "must be written out",
    "peer.send(0)": "missing",
    "state.zero = unknown": "'unknown' is not defined",
}
WHEN_COMPILING = {
    "peer.sned(0, Ping())": "no 'sned'. Did you mean 'send'",
    "state.items.apend(1)": "Did you mean 'append'",
    "state.pairs[0].age = 1": "'age' cannot be changed here",
    "peer.settings.policy == 'psuh'": "never 'psuh'. Did you mean 'push'",
    "state.zero = zero + 'a'": "add cannot be used with int, str",
    "third([1 if zero else state.weights] * 3)": "sometimes",
    "open('file')": "'open' is not a name that handlers can use",
    "import json": "import at the top",
    "any(third(state.items) for _ in range(2))": "comprehension in brackets",
    "state.zero = zero & 0xFFFFFFFFFFFFFFFF": r"below 2\*\*63",
    "print(f'{peer.now}')": "f-strings",
    "state.zero = ~(zero > 3)": "Use not",
    "state.slots.flat[9] = 1": "flat cannot be used",
    "np.bincount(state.slots)": "bincount is not among",
    "np.zeros(3, np.uint8)": "narrow or unsigned",
    "state.weights.argsort()": "mergesort",
    "state.slots /= 2": "must be a whole number",
    "print(state.items)": "can be printed",
    "breakpoint()": "compiled: false",
    "state.zero = list({zero, 9})[0]": "Use sorted",
    "[zero][0] = 0.5": "must be a whole number",
    "state.zero = len(b''.join([]))": "what an empty list holds",
    "np.linalg.matrix_transpose(state.weights)": "matrix_transpose",
    "np.random.random()": "np.random.random would differ from run to run. Use peer.random",
}
CASES = [(line, mode) for line in IN_BOTH_MODES for mode in (True, False)]


@pytest.mark.parametrize(("line", "mode"), CASES + [(line, True) for line in WHEN_COMPILING])
def test_code_that_cannot_be_compiled(play, line, mode):
    source = DECLARATIONS.replace("if peer.id == 1: peer.set_timer(Tick(), 3)", "on_tick(peer, 0)")
    with pytest.raises(InputError, match=(IN_BOTH_MODES | WHEN_COMPILING)[line]) as caught:
        play(f"{source}    {line}", settings={"compiled": mode})
    text = str(caught.value)
    assert f'mine.py", line {FIRST_LINE}, in on_tick' in text
    assert len(text) < 700
    assert "numba" not in text.lower()


def test_a_dict_cannot_grow_while_it_is_looped_over(play, compiled):
    source = """
def on_join(peer):
    ages = {1: 2}
    for other in ages:
        ages[other + 1] = 0
"""
    with pytest.raises(InputError, match="dictionary changed size"):
        play(source, settings={"compiled": compiled})


def test_a_large_whole_number_does_not_silently_become_a_float(play):
    source = """
        def on_join(peer):
            best = math.inf
            for distance in (2**60 + 1, 2**61):
                best = min(best, distance) if peer.id else (distance if distance < best else best)
    """
    for sessions in ([[(0, 1)], []], [[], [(0, 1)]]):
        with pytest.raises(InputError, match=r"(?s)line 5.* sometimes a float"):
            play(source, sessions)


TWO_LISTS = """class State:
    a: list[int] = up_to(1)
    b: list[int] = up_to(1)
def on_leave(peer):
    s = peer.state; """


@pytest.mark.parametrize(
    ("source", "settings", "message"),
    [
        ("", {}, "no on_join"),
        ("class Ping(Message): pass", {}, r"Add `def on_ping\(peer, message\):`"),
        ("def on_leaev(peer): pass", {}, "Did you mean 'on_leave'"),
        ("def on_leave(peer): yield", {}, "with no yield"),
        ("def on_leave(peer): on_leave(peer)", {}, "line 3: on_leave calls itself"),
        ("def on_leave(peer): peer.count('bytes')", {}, "line 3: .* a metric 'bytes' already"),
        ("class State: seen = 0", {}, "State.seen needs a type"),
        (f"{TWO_LISTS}s.a, s.b = s.b, s.a", {}, r"line 7: .* Take s.a.copy\(\) first"),
        (f"{TWO_LISTS}old = s.a; s.a = s.b; s.b = old", {}, r"Take s.a.copy\(\) first"),
        ("class State: seen: dict", {}, "State.seen: dict cannot be held here"),
        ("class State: seen: list[int]", {}, "up_to"),
        ("class State: seen: list[int] = up_to('k')", {}, "State.seen: there is no setting 'k'"),
        ("class State: big: Array[float] = array_of(10**9)", {}, "past the limit"),
        ("class State: count: int = 0.5", {}, "default of State.count"),
        ("class Settings: fanout = 3", {}, "needs a type"),
        ("class Settings: fanout: int = 3", {"fanuot": 1}, "p.fanuot: .*Did you mean 'fanout'"),
        ("class Settings: fanout: Count = 3", {"fanout": 0}, "p.fanout: must be at least 1"),
        ("class Settings: fanout: int = 3", {"fanout": 2**70}, "fanout"),
        ("class Settings: period: Duration", {"period": 5}, "needs a unit"),
        ("class Settings: period: Duration", {}, "period"),
        ("class Settings: pass", {"compiled": "maybe"}, "must be true or false"),
    ],
)
def test_a_bad_declaration_or_setting_is_refused(tmp_path, source, settings, message):
    start = "def on_join(peer): pass" if source else ""
    (tmp_path / "p.py").write_text(f"from p2psim.handlers import *\n{start}\n{source}")
    with pytest.raises(InputError, match=message):
        p2psim.run({"protocols": {"p": {"code": str(tmp_path / "p.py"), **settings}}})


RUNAWAY = """
from p2psim.handlers import *
class Settings:
    copies: int = 1
class Ping(Message):
    pass
def on_join(peer):
    peer.send(0, Ping())
def on_ping(peer, ping):
    while peer.settings.copies == 0:
        peer.random.random()
    for _ in range(peer.settings.copies):
        peer.send(0, ping)
"""


def test_a_flood_and_a_stuck_clock_stop_at_their_limits(play, monkeypatch):
    monkeypatch.setattr(pool, "MAX_POOL_BYTES", 8_000_000)
    monkeypatch.setattr(engine, "MAX_EVENTS_AT_AN_INSTANT", 100_000)
    with pytest.raises(InputError, match=r"(?s)peer.send\(0, ping\).*past the limit of 8 MB"):
        play(RUNAWAY, settings={"copies": 3})
    with pytest.raises(InputError, match="the clock is stuck at 0 s"):
        play(RUNAWAY, network={"latency": 0})


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a signal")
def test_ctrl_c_ends_a_handler_that_never_returns(play, request):
    # A background job starts with Ctrl-C ignored, and would run for ever.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, previous))
    play(RUNAWAY)  # compiles it
    script = f"import os, time; time.sleep(0.5); os.kill({os.getpid()}, {signal.SIGINT.value})"
    with subprocess.Popen([sys.executable, "-c", script]), pytest.raises(KeyboardInterrupt):
        play(RUNAWAY, settings={"copies": 0})
