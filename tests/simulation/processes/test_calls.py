"""Calls, handlers, periodic tasks and the bootstrap service. A message takes 2 s."""

import pytest

from p2psim import InputError

ALWAYS = [(0, 100)]


def test_each_task_gets_its_own_reply_in_any_order(play):
    source = """
        def protocol(peer):
            @peer.on("echo")
            def echo(request):
                yield peer.sleep(request.payload)
                request.reply(request.payload, size=10)

            def ask(delay):
                reply = yield peer.call(1, "echo", delay, size=2)
                peer.state[delay] = peer.now, reply

            for delay in (5, 1, 3, 7) if peer.id == 0 else ():
                peer.spawn(ask(delay))
            peer.state["stray"] = yield peer.receive(timeout=50)
    """
    metrics, (state, _) = play(source)
    answered = {delay: (delay + 4, (1, delay, 10)) for delay in (5, 1, 3)}
    assert state == answered | {7: (10, None), "stray": None}  # the late reply goes nowhere
    assert (metrics["mine.messages"], metrics["mine.bytes"]) == (8, 8 * 28 + 4 * 12)


@pytest.mark.parametrize("reliable", [False, True])
def test_a_handler_lasts_a_session_and_a_call_to_an_absent_peer_times_out(play, reliable):
    source = f"""
        def protocol(peer):
            if peer.now == 0:
                peer.on("ping")(lambda request: request.reply(peer.now))
            while peer.id == 0 and peer.now < 30:
                call = peer.call(1, "ping", timeout="9s", reliable={reliable})
                yield peer.sleep(10)
                peer.state[peer.now] = call.value and call.value.payload
    """
    _, (state, _) = play(source, [ALWAYS, [(0, 10), (20, 100)]])
    assert state == {10: 2, 20: None, 30: None}


def test_payloads_of_requests_and_replies_are_copies(play):
    source = """
        def protocol(peer):
            kept = peer.state["kept"] = []

            @peer.on("add")
            def add(request):
                kept.append(request.payload.pop())

            peer.on("get")(lambda request: request.reply(kept))
            peer.tell(1 - peer.id, "add", sent := [peer.id])
            sent.append("later")
            (yield peer.call(1 - peer.id, "get")).payload.clear()
    """
    assert play(source)[1] == [{"kept": [1]}, {"kept": [0]}]


def test_waiting_for_any_or_all_and_for_a_bare_event(play):
    source = """
        def protocol(peer):
            peer.on("id")(lambda request: request.reply(peer.id))
            calls = [peer.call(other, "id") for other in (1, 2)]
            first = yield peer.any_of(calls)
            peer.state["first"] = peer.now, [call.receiver for call in first]
            done = peer.event()
            peer.every(1000, lambda: done.succeed("go"), first=1)
            peer.state["woken"] = (yield done), peer.now
            try:
                yield peer.event().fail(KeyError("no"))
            except KeyError as error:
                peer.state["failed"] = error.args
            both = yield peer.all_of(calls)
            peer.state["all"] = peer.now, [reply and reply.payload for reply in both.values()]
    """
    state = play(source, [ALWAYS, [], ALWAYS])[1][0]
    assert state == {
        "first": (4, [2]),
        "woken": ("go", 5),
        "failed": ("no",),
        "all": (10, [None, 2]),
    }


def test_periodic_tasks_keep_time_and_stop(play):
    source = """
        def protocol(peer):
            def note(name, takes):
                peer.state.setdefault(name, []).append(peer.now)
                yield peer.sleep(takes)

            peer.every("10s", lambda: note("phased", 3))
            peer.every(10, lambda: note("slow", 15), first=0)
            stopped = peer.every(10, lambda: note("stopped", 0), first=1)
            try:
                yield peer.sleep(25)
                stopped.interrupt()
                child = peer.spawn(note("child", 99))
                yield peer.event()
            finally:
                child.interrupt()
    """
    states = play(source, [[(0, 40)]] * 30)[1]
    phases = sorted(state["phased"][0] for state in states)
    assert 0 < phases[0] < 3 < 7 < phases[-1] < 10
    for state in states:
        assert state["phased"] == pytest.approx([state["phased"][0] + 10 * n for n in range(4)])
        assert (state["slow"], state["stopped"]) == ([0, 15, 30], [1, 11, 21])


def test_bootstrap_names_other_online_peers_evenly(play):
    source = """
        def protocol(peer):
            peer.state["first"] = sorted(peer.bootstrap(9))
            yield peer.sleep(50)
            peer.state["drawn"] = [peer.bootstrap(2) for _ in range(300)]
    """
    state = play(source, [[(0, 20)], ALWAYS, ALWAYS, [], [(30, 100)], ALWAYS])[1][1]
    assert state["first"] == [0, 2, 5]
    assert all(len({*pair} & {2, 4, 5}) == 2 for pair in state["drawn"])
    assert all(75 < [a for a, _ in state["drawn"]].count(other) < 125 for other in (2, 4, 5))


@pytest.mark.parametrize(
    ("handler", "sending", "message"),
    [
        ("1 / 0", "call", "(?s)on peer 1 .* at 2 s.*line 4.*ZeroDivisionError"),
        ("return 5", "call", "returned 5, which goes nowhere"),
        ("yield peer.sleep(1); return 5", "call", "returned 5, which goes nowhere"),
        ("request.reply(); request.reply()", "call", "has had its reply"),
        ("request.reply()", "tell", "nobody awaits a reply"),
        ("peer.call(0, {'a': 1})", "call", "name is text"),
        ("peer.on(print)", "call", "name is text"),
        ("peer.every(0, print)", "call", "longer than zero"),
        ("peer.every(1, protocol(peer))", "call", "takes a function"),
        ("peer.event().fail(KeyError(7))", "call", "(?s)on peer 1 .* at 2 s.*KeyError: 7"),
        ("peer.bootstrap(-1)", "call", "cannot name -1"),
    ],
)
def test_mistakes_are_named(play, handler, sending, message):
    source = f"""def protocol(peer):
        @peer.on("it")
        def handle(request):
            {handler}
        peer.{sending}(1 - peer.id, "it")
        yield peer.sleep(1)
    """
    with pytest.raises(InputError, match=message):
        play(source)


def test_a_name_that_no_peer_handles_is_noted(play):
    source = """
        def protocol(peer):
            peer.on("store")(print)
            yield peer.call(0, "stroe")
    """
    play(source)
    (note,) = play.simulation.findings.notes
    assert "'stroe', so 2 requests were ignored. Did you mean 'store'?" in note


def test_only_members_are_named_and_all_is_measured_after_the_warm_up(play):
    source = """
        def protocol(peer):
            peer.on("ping")(lambda request: request.reply())
            (other,) = peer.bootstrap(9)
            while True:
                began = peer.now
                yield peer.call(other, "ping")
                peer.send(other, ("hello", 1))
                peer.record("round_trip", peer.now - began, unit="s")
                peer.log("pings", times=f"{peer.start} {peer.warmup} {peer.duration}")
                yield peer.sleep(36)
    """
    settings = {"share": "50%", "start": "10s"}
    metrics, _ = play(source, [ALWAYS] * 4, settings=settings, warmup="20s", message_log={})
    tables = play.simulation.findings.tables
    assert (metrics["mine.round_trip.p99"], metrics["mine.messages"]) == (4, 2 * 2 * 3)
    assert tables["units"].values.tolist() == [["mine.round_trip", "s"]]
    assert tables["mine.pings"]["time"].tolist() == [54, 54, 94, 94]
    assert set(tables["mine.pings"]["times"]) == {"10.0 20.0 100.0"}
    assert tables["messages"]["kind"].unique().tolist() == ["ping", "ping reply", "hello"]
