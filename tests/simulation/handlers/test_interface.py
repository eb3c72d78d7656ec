"""What a handler can do, in both modes."""

from typing import NamedTuple

import numpy as np
from scipy import stats

import p2psim
from p2psim.simulation.engine import records
from p2psim.simulation.handlers import definition
from p2psim.simulation.handlers.compiler import build
from tests.simulation.builders import random_sessions

HOUR = 3600


def test_timers_can_be_cancelled_and_die_with_the_session(play, compiled):
    source = """
        class State:
            log: list[float] = up_to(20)
        class Alarm(Timer):
            number: int
        def on_join(peer):
            peer.set_timer(Alarm(1), 10)
            peer.set_timer(Alarm(2), 40)
            cancelled = peer.set_timer(Alarm(3), 5)
            peer.cancel_timer(cancelled)
            peer.cancel_timer(cancelled)
            peer.cancel_timer(0)
        def on_alarm(peer, alarm):
            peer.state.log.extend((peer.now, float(alarm.number)))
        def on_leave(peer):
            peer.state.log.append(-peer.now)
    """
    _, states = play(source, [[(5, 30), (35, 100)]], settings={"compiled": compiled})
    assert states[0].log == [15, 1, -30, 45, 1, 75, 2]


def test_every_kind_of_field_travels_as_a_copy(play, compiled):
    source = """
        class Settings:
            width: int = 2
            pause: Duration = "1min"
            share: Share = "25%"
            mode: Literal["push", "pull"] = "push"
        class Contact(NamedTuple):
            peer: Int16
            rtt: float
        class Bucket:
            depth: Int8 = -1
            contacts: list[Contact] = up_to("width")
        class State:
            best: Contact = Contact(7, 0.5)
            is_pulling: bool
            matrix: Array[float] = array_of(2, "width")
            buckets: Array[Bucket] = array_of(3)
        class Model(Message):
            hops: int
            scale: float = 2.0
            matrix: Array[float] = array_of(2, "width")
            contacts: list[Contact] = up_to(4)
        def model_of(peer):
            return Model(1, matrix=peer.state.matrix, contacts=[peer.state.best, Contact(3, 9)])
        def on_join(peer):
            peer.state.is_pulling = peer.settings.mode == "pull"
            if peer.id == 0:
                peer.state.matrix[1, :] = peer.settings.pause * peer.settings.share
                peer.send(1, model_of(peer), size=100)
                peer.state.matrix *= -1
        def on_model(peer, model):
            if peer.id == 1:
                model.hops += 1
                peer.send(2, model)
            peer.state.matrix = model.matrix * model.scale
            bucket = peer.state.buckets[model.hops]
            bucket.depth, bucket.contacts = model.sender, model.contacts
            peer.record("rtt", sum(bucket.contacts.rtt))
        def summary(run):
            depths = sum(bucket.depth for bucket in run.states[2].buckets)
            total = run.states.matrix.sum()
            return {"total": total, "depths": depths, "pause": run.settings["pause"]}
    """
    settings = {"compiled": compiled, "width": 3, "mode": "pull"}
    metrics, states = play(source, [[(0, 100)]] * 3, settings=settings)
    assert states.matrix[:, 1].tolist() == [[-15] * 3, [30] * 3, [30] * 3]
    assert states.is_pulling.all()
    assert [bucket.contacts for bucket in states[2].buckets] == [[], [], [(7, 0.5), (3, 9)]]
    names = ("rtt", "total", "depths", "pause", "messages", "bytes")
    assert [metrics[f"mine.{name}"] for name in names] == [9.5, 135, -1, 60, 2, 156]


LIST_STEPS = """
def exercise(items, draws):
    digest = 0
    for step, value, index in draws:
        if step == 0 and len(items) < 38: items.append(value)
        if step == 1 and len(items) < 38: items.insert(index, value)
        if step == 2 and len(items) < 38: items.extend((value, index))
        if step == 3 and -len(items) <= index < len(items): digest += items.pop(index)
        if step == 4 and value in items: digest += items.index(value); items.remove(value)
        if step == 5 and value < 2: items.sort(reverse=index < 0)
        if step == 6: items.reverse(); digest += items.count(value)
        if step == 7 and value == 0: del items[index : index + 3]
        if step == 8 and items: items[-1] = max(items) % 9; digest += len(items[index::2])
        for place, item in enumerate(items[::-1]):
            digest = (digest * 31 + item * place) % 1_000_003
    return digest
"""


def test_a_bounded_list_does_as_pythons_does(play, compiled):
    draws = np.random.default_rng(1).integers([0, 0, -12], [9, 30, 12], (600, 3)).tolist()
    source = f"""{LIST_STEPS}
DRAWS = np.array({draws})
class State:
    digest: int
    items: list[Int16] = up_to(40)
def on_join(peer):
    peer.state.digest = exercise(peer.state.items, [(a[0], a[1], a[2]) for a in DRAWS])
"""
    python, items = {}, []
    exec(LIST_STEPS, python)
    state = play(source, [[(0, 1)]], settings={"compiled": compiled})[1][0]
    assert (state.digest, state.items) == (python["exercise"](items, draws), items)
    assert len(items) > 32  # more than one cache line


EVERYDAY = """
from enum import IntEnum
class Status(IntEnum):
    ALIVE = 0
    DEAD = 2
class Contact(NamedTuple):
    peer: int
    age: int = 0
def find(items, wanted, *, start=0):
    for place in range(start, len(items)):
        if items[place] == wanted:
            return place
    return None
def parity(number):
    return number % 2
def exercise(items, out, target, mode):
    out.extend(sorted(items, key=lambda other: other ^ target))
    out.extend(sorted(items, key=parity, reverse=True))
    out.extend(sorted(set(items)))
    out.extend(sorted(range(50), key=parity, reverse=True)[21:29])  # long lists sort another way
    out.append(min(items, key=lambda other: abs(other - target)) + max(items, key=parity))
    out.append(max((item for item in items if item > 99), default=-1) + min(3, target))
    out.append(sum(item.bit_length() + item.bit_count() for item in items))
    out.append(any(item > 20 for item in items) + 2 * all(item > 2 for item in items))
    out.extend(reversed(items + [Status.DEAD.value]))
    out.append(Contact(4)._replace(age=target).age + (mode in ("push", "both")))
    out.append(Status.DEAD)
    place = find(items, 9, start=1)
    if place is not None:
        out.append(place)
    items.sort(key=lambda other: other % 5)
    doubled = np.array(items) * 2
    doubled[1:] += doubled[:-1]
    out.extend(doubled)
"""


def test_everyday_python_gives_what_python_gives(play, compiled):
    items = [9, 14, 3, 9, 27, 0, 8, 21, 6, 1, 30]
    source = f"""{EVERYDAY}
class Settings:
    mode: Literal["push", "pull", "both"] = "both"
class State:
    status: Status
    items: list[int] = up_to(20)
    out: list[int] = up_to(99)
def on_join(peer):
    peer.state.out = []
    peer.state.status = Status.DEAD
    peer.state.items = {items}
    exercise(peer.state.items, peer.state.out, 12, peer.settings.mode)
    everyone = peer.view
    everyone.append(peer.id)
    peer.count("sampled", len(set(peer.random.sample(everyone, 2))))
"""
    python, out = {"np": np, "NamedTuple": NamedTuple}, []
    exec(EVERYDAY, python)
    python["exercise"](items, out, 12, "both")
    metrics, states = play(source, [[(0, 1)]] * 3, settings={"compiled": compiled})
    assert (states[0].out, states[0].status, metrics["mine.sampled"]) == (out, 2, 6)


SCOPES = """
def exercise(items, out):
    item, scale = 0.5, 3
    for _ in range(2):
        out.extend([item * scale for item in items])
        out.append(sum(item for item in items if item % 2) + max(items) + min(items))
        out.extend([items + 1 for items in items][1:])
        out.extend([sum([item * k for item in range(item)]) for item in items for k in (1, 2)])
        out.append(len({item: item for item in items}) + int(4 * item))
        out.append(len({item % 4 for item in items}))
        out.append(min([item for item in items if item], key=lambda item: -item))
    if (size := len(items)) > 2 and not items[0] > size > 9:
        out.append(size)
    match size:
        case 1 | 2: out.append(-1)
        case 4: out.append(-4)
        case _: out.append(-9)
"""


def test_a_comprehensions_variables_are_its_own(play, compiled):
    source = f"""{SCOPES}
class State:
    items: list[int] = up_to(4)
    out: list[int] = up_to(99)
def on_join(peer):
    peer.state.items = [3, 0, 4, 3]
    exercise(peer.state.items, peer.state.out)
"""
    python, out = {}, []
    exec(SCOPES, python)
    python["exercise"]([3, 0, 4, 3], out)
    assert play(source, settings={"compiled": compiled})[1][0].out == out


def test_random_numbers_follow_their_laws_and_are_equal_in_both_modes(play):
    source = """
        class State:
            draws: Array[float] = array_of(5, 1000)
        def on_join(peer):
            for index in range(1000):
                peer.state.draws[0, index] = peer.random.uniform(2, 5)
                peer.state.draws[1, index] = peer.random.exponential(3)
                peer.state.draws[2, index] = peer.random.normal(1, scale=2)
                peer.state.draws[3, index] = peer.random.integers(2**62, 2**62 + 2**61)
                order = peer.random.permutation(np.arange(3))
                peer.state.draws[4, index] = 3 * order[0] + order[1]
    """
    draws = play(source)[1].draws
    assert np.array_equal(draws, play(source, settings={"compiled": False})[1].draws)
    laws = stats.uniform(2, 3), stats.expon(0, 3), stats.norm(1, 2), stats.uniform(2**62, 2**61)
    for index, law in enumerate(laws):
        assert stats.kstest(draws[:, index].ravel(), law.cdf).pvalue > 0.001
    _, counts = np.unique(draws[:, 4], return_counts=True)
    assert len(counts) == 6
    assert stats.chisquare(counts).pvalue > 0.001


WATCHER = """
    class State:
        log: list[float] = up_to(200)
    class Look(Timer):
        pass
    def on_join(peer):
        peer.set_timer(Look(), 1000)
    def on_look(peer, look):
        peer.state.log.extend((peer.now, float(sum(peer.view)), peer.uptime, peer.forecast(7200)))
        peer.set_timer(look, 4 * 3600)
"""
SIMPY_WATCHER = """
import numpy as np
def protocol(peer):
    yield peer.sleep(1000)
    while True:
        seen = peer.now, sum(peer.view), np.nanmean(peer.history()), peer.forecast(peer.id, 7200)
        peer.state.setdefault("log", []).extend(seen)
        yield peer.sleep("4h")
def summary(run):
    return {f"{peer}.{index}": value for peer, state in enumerate(run.states)
            for index, value in enumerate(state.get("log", []))}
"""


def test_a_handler_sees_the_view_and_the_model_that_a_simpy_protocol_sees(play, compiled, tmp_path):
    (tmp_path / "twin.py").write_text(SIMPY_WATCHER)
    twin = {"code": f"{tmp_path}/twin.py:protocol", "summary": f"{tmp_path}/twin.py:summary"}
    metrics, states = play(
        WATCHER,
        random_sessions(1, peers=12, duration=72 * HOUR, mean=6 * HOUR, grid=600),
        72 * HOUR,
        settings={"compiled": compiled},
        protocols={"twin": twin},
        overlay={"view": 4, "period": "599s"},
        prediction={"train": "1d", "retrain": "10h", "predictors": {"seasonal": {}}},
    )
    logs = [
        (f"twin.{p}.{i}", value) for p, log in enumerate(states.log) for i, value in enumerate(log)
    ]
    assert len({value for _, value in logs[3::4]}) > 20
    assert [value for _, value in logs] == [metrics[name] for name, _ in logs]


def test_only_a_change_of_code_or_constants_compiles_again(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "p.py").write_text(
        "import helpers\nfrom p2psim.handlers import up_to\n"
        "class Settings:\n    size: int = 1\n"
        "class State:\n    items: list[int] = up_to('size')\n"
        "def on_join(peer):\n    peer.count('value', helpers.times(peer.state.items.capacity))\n"
    )
    compilations, compile_each = [], build._compile_each
    monkeypatch.setattr(
        build, "_compile_each", lambda *a: compilations.append(1) or compile_each(*a)
    )

    def value_and_compilations(size, operator, factor):
        (tmp_path / "factor.txt").write_text(str(factor))
        (tmp_path / "helpers.py").write_text(
            f"FACTOR = int(open({str(tmp_path / 'factor.txt')!r}).read())\n"
            f"def times(x):\n    return FACTOR {operator} x\n"
        )
        monkeypatch.setattr(build, "_LOADED", {})  # as in a new process
        scenario = {
            "duration": "1s",
            "churn": {"synthetic": "none", "peers": 1},
            "overlay": {"protocol": "uniform"},
            "protocols": {"p": {"code": str(tmp_path / "p.py"), "size": size}},
        }
        return p2psim.run(scenario).metrics["p.value"], len(compilations)

    steps = [(2, "*", 3), (50, "*", 3), (50, "+", 3), (50, "+", 4), (2, "*", 3)]
    assert [value_and_compilations(*step) for step in steps] == [
        (6, 1),
        (150, 1),
        (53, 2),
        (54, 3),
        (6, 3),
    ]


def test_print_works_when_compiled_and_when_read_from_the_cache(tmp_path, cli):
    (tmp_path / "p.py").write_text(
        f"def say(peer):\n    print('hello', peer.id + 0.5, {str(tmp_path)!r})\n"
        "def on_join(peer):\n    say(peer)\n"
    )
    (tmp_path / "s.yaml").write_text(
        "{duration: 1s, report: false, churn: {synthetic: none, peers: 1}, "
        "protocols: {p: {code: p.py}}}"
    )
    assert all("hello 0.5" in cli("run", "s.yaml").stdout for _ in range(2))


def test_a_simpy_protocol_may_have_a_setting_called_compiled(tmp_path):
    (tmp_path / "p.py").write_text(
        "def protocol(peer, compiled):\n    peer.record('it', compiled)\n    yield peer.sleep(1)"
    )
    protocols = {"p": {"code": f"{tmp_path}/p.py:protocol", "compiled": 7}}
    assert p2psim.run({"duration": "1s", "protocols": protocols}).metrics["p.it"] == 7


def test_definitions_leave_room_for_the_engines_records():
    assert records.ROW.itemsize == definition.ROW_HEADER_BYTES
    assert records.ENVELOPE.itemsize == definition.ENVELOPE_BYTES
    assert records.ENVELOPE.fields["sender"][1] == definition.SENDER_OFFSET
    assert definition.MAX_EVENT_KINDS + 2 == records.MAX_KINDS
    assert definition.MAX_LAYOUT_ENTRIES == records.MAX_LAYOUT_ENTRIES
