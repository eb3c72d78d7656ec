# Kademlia under churn, on a map of the world: what do k and alpha buy?
#   p2psim run kademlia.yaml      k = 20 and alpha = 3, as in the paper
#   p2psim sweep kademlia.yaml    each pair, ending in distributions of latency
# Add churn.trace=path/to/skype.avt to replay a real trace.
name: kademlia
duration: 4h
warmup: 2h                    # for the full tables of the start to age

churn:
  synthetic: skype
  start: 4h
  jitter: true                # spreads out the joins and leaves of a sampled trace

network:
  latency: world
  jitter: 5ms

overlay:
  protocol: uniform           # Kademlia needs no gossip, and this sends none
  snapshots: 1

protocols:
  dht:
    code: kademlia            # or kademlia/kademlia.py, your own copy
    k: 20
    alpha: 3
    timeout: 2s
    refresh: 1h
    lookups: 5000
    records: 100

sweep:
  grid:
    protocols.dht.k: [5, 10, 20]
    protocols.dht.alpha: [1, 3, 10]
  repeats: 3
  plots:
    - {cdf: dht.latency, by: alpha}
    - {y: dht.recall, x: k, by: alpha}
    - {y: dht.maintenance_bytes, x: k, by: alpha}
