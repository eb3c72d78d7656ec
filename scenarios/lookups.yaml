# Kademlia lookups under churn, as a SimPy protocol: how much do parallel requests save?
#   p2psim sweep lookups.yaml
# For a real trace, add churn.trace=path/to/skype.avt
name: lookups
duration: 6h
warmup: 2h                    # tables fill, and begin to go stale

churn:
  synthetic: skype
  start: 4h
  peers: 400
  jitter: true                # spreads out a real trace's polls

network: {latency: world}
overlay: {protocol: uniform, view: 1, snapshots: 1}   # no gossip runs beside it

protocols:
  dht:
    code: lookups.py:lookups
    summary: lookups.py:summary
    k: 8
    alpha: 3
    timeout: 2s

sweep:
  grid:
    protocols.dht.alpha: [1, 2, 3, 5]
  repeats: 10
  plots:
    - {cdf: dht.latency, by: alpha}
    - {y: dht.requests, x: alpha}
