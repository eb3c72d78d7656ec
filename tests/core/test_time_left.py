from p2psim.core.time_left import TimeLeft


def heard(work_by, total, seconds):
    """What is said, and in which second, of a job that has done `work_by(second)`."""
    said, second = [], 0
    progress = TimeLeft(lambda message: said.append((second, message)), lambda: second)
    for second in range(seconds):
        progress("Running", work_by(second), total)
    return said


def test_a_long_job_says_early_and_then_seldom():
    said = heard(lambda second: max(second - 40, 0), 1500, 1541)  # it compiles for 40 s
    assert said == [
        (44, "Running: 0% done, about 25 min left."),
        (644, "Running: 40% done, about 15 min left."),
        (1244, "Running: 80% done, about 5 min left."),
    ]


def test_compiling_in_the_midst_of_a_job_does_not_count():
    said, second = [], 0
    progress = TimeLeft(said.append, lambda: second)
    progress("Running", 1, 100)
    second = 30
    progress.forget()
    for done in range(2, 100):
        second += 0.05
        progress("Running", done, 100)
    assert said == []


def test_a_short_job_says_nothing():
    assert heard(lambda second: second, 12, 13) == []


def test_a_forecast_that_proves_wrong_is_put_right():
    said = heard(lambda second: min(10 * second, 90 + second), 1000, 300)
    assert said[0] == (4, "Running: 4% done, about 95 s left.")
    assert said[-1][0] < 60
    assert said[-1][1].endswith("about 15 min left.")
