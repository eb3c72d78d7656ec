"""What keeps any figure or table readable: its words, its fonts, and lines that coincide."""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib.colors import to_rgb
from PIL import Image

import p2psim
from p2psim import Results
from p2psim.report.headlines import headlines
from p2psim.report.saving import finish, image
from p2psim.report.style import COLOURS, new_figure
from p2psim.statistics.repeats import summarise
from p2psim.store.output_paths import file_name

UNITS = pd.DataFrame({"metric": ["b.delay"], "unit": ["s"]})


def sweep(columns):
    runs = pd.DataFrame(columns)
    return Results(
        "sweep", "s", tables={"runs": runs, "summary": summarise(runs, {}), "units": UNITS}
    )


DELAYS = sweep(
    {
        "protocols.b.size": ["1MB", "10kB", "100kB"],
        "repeat": 0,
        "b.delay": [0.9, 0.2, 0.3],
        "b.delay.p50": [0.8, 0.1, 0.2],
        "b.delay.p95": [1.5, 0.4, 0.6],
    }
)


@pytest.mark.parametrize(
    ("options", "label"),
    [
        ({"y": "delay"}, "mean delay (ms)"),
        ({"y": "b.delay.p50"}, "median delay (ms)"),
        ({"y": "p95"}, "95th percentile of delay (ms)"),
        ({"y": "delay", "by": "percentile"}, "delay (ms)"),
    ],
)
def test_axes_have_words_and_units(options, label):
    (axes,) = p2psim.plot(DELAYS, **options).figure.axes
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("size", label)
    assert axes.lines[0].get_xdata().tolist() == [1e4, 1e5, 1e6]


def test_scales_and_limits_overrule_the_defaults():
    assert p2psim.plot(DELAYS, y="delay").figure.axes[0].get_xscale() == "log"
    (axes,) = p2psim.plot(
        DELAYS, y="delay", xscale="linear", xmax="2MB", yscale="log", ymin="50ms"
    ).figure.axes
    assert (axes.get_xscale(), axes.get_xlim()[1]) == ("linear", 2e6)
    assert (axes.get_yscale(), axes.get_ylim()[0]) == ("log", 50)


def test_each_of_three_equal_lines_shows():
    runs = {"k": [1, 9] * 3, "way": list("aabbcc"), "repeat": 0, "m.v": [2, 3] * 3}
    figure = p2psim.plot(sweep(runs), y="m.v", x="k").figure
    pixels = np.asarray(Image.open(io.BytesIO(image(figure, "png"))).convert("RGB")) / 255
    middle = pixels[:, pixels.shape[1] // 3 : pixels.shape[1] // 2]  # away from markers and legend
    for colour in COLOURS[:3]:
        assert (np.abs(middle - to_rgb(colour)).max(axis=2) < 0.1).sum() > 50


def test_the_stamp_of_synthetic_churn_lies_below_a_legend():
    figure, axes = new_figure()
    figure.legend(axes.plot([0, 1], color="red"), [""], loc="outside lower right", frameon=False)
    finish(figure, synthetic=True)
    red, green, _ = np.asarray(Image.open(io.BytesIO(image(figure, "png"))).convert("RGB")).T
    lowest_line, lowest_ink = (np.nonzero(ink)[1].max() for ink in (red != green, red < 200))
    assert lowest_ink - lowest_line > 20  # pixels, of which the stamp is 13


def test_a_runs_table_has_percentiles_beside_the_mean_and_counts_what_it_omits():
    metrics = {"b.delay": 0.25, "b.delay.p50": 0.2, "b.delay.p99": 1.234}
    metrics |= {f"b.m{number}": 1 for number in range(45)}
    (table,) = headlines(Results("run", "r", metrics, {"units": UNITS}))
    assert table.header == ["protocols", "value", "p50", "p90", "p95", "p99"]
    assert table.rows[0] == ["b.delay", "250 ms", "200 ms", "", "", "1.23 s"]
    assert (len(table.rows), table.caption) == (40, "6 more metrics are in summary.json.")


@pytest.mark.parametrize(("overlay", "is_shown"), [("uniform", False), ("fixed", True)])
def test_a_run_shows_its_protocols_traffic_and_an_overlay_only_if_it_is_one(overlay, is_shown):
    def greet(peer):
        peer.send(0, size=72)
        yield peer.sleep(1)

    scenario = {"duration": "10s", "churn": {"synthetic": "none", "peers": 10}}
    scenario |= {"overlay": {"protocol": overlay, "view": 2}, "protocols": {"p": {"code": greet}}}
    overview, traffic = headlines(p2psim.run(scenario))
    assert ("largest component" in dict(overview.rows)) == is_shown
    assert traffic.header == ["traffic", "p"]
    assert (traffic.rows[0], traffic.rows[-1]) == (["messages sent", "10"], ["bytes sent", "1 kB"])


def test_the_splits_of_a_total_of_zero_are_only_counted():
    metrics = {"b.n": 0, "b.n.role.a": 0, "b.m": 2, "b.m.role.a": 0}
    (table,) = headlines(Results("run", "r", metrics))
    assert [row[0] for row in table.rows] == ["b.n", "b.m", "b.m.role.a"]
    assert table.caption == "1 more metric is in summary.json."


def test_a_sweep_shows_percentiles_in_one_cell():
    percentiles, means = headlines(sweep(DELAYS.runs.assign(**{"b.delay.p99": 2.0})))
    assert percentiles.rows[0] == ["1MB", "800 ms / 1.5 s / 2 s"]
    assert means.rows[0] == ["1MB", "900 ms"]


@pytest.mark.parametrize("count", [12, 70])
def test_a_sweeps_tables_show_or_count_every_metric(count):
    tables = headlines(sweep({"k": [1, 2], "repeat": 0} | {f"b.m{n}": 2.5 for n in range(count)}))
    shown = sum(len(table.header) - 1 for table in tables)
    assert shown >= 12
    assert tables[-1].caption == (
        f"{count - shown} more metrics are in summary.csv." if shown < count else ""
    )


def test_a_notebook_shows_users_text_as_text():
    odd = "<b>$x$"
    html = Results(
        "run", odd, {f"p.{odd}": 2}, {odd: pd.DataFrame({odd: [1]})}, notes=[odd]
    )._repr_html_()
    assert "<b>" not in html
    assert html.count("&lt;b&gt;$x$") == 6
    assert "900 ms" in DELAYS._repr_html_()
    assert "<b>" not in p2psim.plot(DELAYS, y="delay", title=odd)._repr_html_()


def write_font(path, letter):
    pen, builder = TTGlyphPen(None), FontBuilder(1000, isTTF=True)
    pen.moveTo((0, 0))
    pen.lineTo((0, 700))
    pen.lineTo((700, 0))
    pen.closePath()
    names = [".notdef", "letter"]
    builder.setupGlyphOrder(names)
    builder.setupCharacterMap({ord(letter): "letter"})
    builder.setupGlyf(dict.fromkeys(names, pen.glyph()))
    builder.setupHorizontalMetrics(dict.fromkeys(names, (800, 0)))
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": "Triangle", "styleName": "Regular", "psName": "Triangle"})
    builder.setupOS2()
    builder.setupPost()
    builder.save(path)


DRAW = """
import pandas as pd, p2psim
runs = pd.DataFrame({"k": ["遅延", "विलंब"], "repeat": 0, "m.v": 1.5})
results = p2psim.Results("sweep", "s", tables={"runs": runs})
plot = p2psim.plot(results, y="m.v", title="\\U000f0041")
plot.save("a.png"), plot.save("a.pdf")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="installs a font as on Linux")
def test_other_scripts_print_no_warning_and_use_a_font_that_has_them(tmp_path, monkeypatch):
    from matplotlib import get_cachedir

    (tmp_path / "fonts").mkdir()
    write_font(tmp_path / "fonts/triangle.ttf", "\U000f0041")  # which no real font has
    monkeypatch.setenv("MPLCONFIGDIR", get_cachedir())  # whose list of fonts lacks this one
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    done = subprocess.run(
        [sys.executable, "-c", DRAW], cwd=tmp_path, capture_output=True, check=True
    )
    assert done.stderr == b""
    assert b"Triangle" in (tmp_path / "a.pdf").read_bytes()
    assert file_name("b.विलंब 遅延") == "b.विलंब-遅延"
