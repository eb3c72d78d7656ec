"""What no peer can know: how far each message got. This is plain Python, run once at the end."""

from p2psim.handlers import Outcome


def summary(run: Outcome) -> dict[str, float]:
    """Record coverage and duplicates, and add each message's to the table `published`."""
    import numpy as np  # here, as `p2psim check` is quicker without it

    table = run.tables.get("published")
    if table is None or table.empty:
        return {"published": 0, "unsettled": 0}
    ids, times = table["id"].to_numpy(), table["time"].to_numpy()

    # Each of these has a row for each peer, and a column for each message.
    delivered_at, copies = run.states.delivered_at[:, ids], run.states.copies[:, ids]
    is_other = np.arange(run.trace.peers)[:, None] != table["peer"].to_numpy()
    reached = is_other & (delivered_at > 0)
    audience = is_other & run.states.subscribed[:, table["topic"]] & run.online_at(times)

    with np.errstate(invalid="ignore"):  # a mean over no peers is left blank
        table["coverage"] = (reached & audience).sum(axis=0) / audience.sum(axis=0)
        table["duplicates"] = ((copies - 1) * reached).sum(axis=0) / reached.sum(axis=0)
    table["last_delay"] = np.fmax.reduce(np.where(reached, delivered_at - times, np.nan))
    # One that has had less time than most take to spread says little about its reach.
    table["settled"] = ~(times + table["last_delay"].median() > run.now)

    peers, which = np.nonzero(audience & table["settled"].to_numpy())
    run.record("coverage", reached[peers, which], unit="%", times=times[which], peers=peers)
    peers, which = np.nonzero(reached & table["settled"].to_numpy())
    run.record("duplicates", copies[peers, which] - 1, times=times[which], peers=peers)
    run.record("last_delay", table["last_delay"][table["settled"]].dropna(), unit="s")
    return {"published": len(table), "unsettled": int((~table["settled"]).sum())}
