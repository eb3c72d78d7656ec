import textwrap

import pytest

from p2psim.core.user_modules import isolated
from tests.simulation.builders import fixed_delay, simulation_of, trace_of


@pytest.fixture
def play(tmp_path):
    """Runs `protocol` from the source, and returns the metrics and each peer's state."""

    def run(source, sessions=([(0, 100)],) * 2, duration=100, settings=None, **scenario):
        path = tmp_path / "mine.py"
        path.write_text(textwrap.dedent(source))
        simulation = simulation_of(
            trace_of(sessions, duration),
            network=fixed_delay("1s"),
            protocols={"mine": {"code": f"{path}:protocol", **(settings or {})}},
            **scenario,
        )
        play.simulation = simulation
        return simulation.run(), [peer.state for peer in simulation.protocols[0].peers]

    play = isolated()(run)
    return play
