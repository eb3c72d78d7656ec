# Ethereum's blocks: 128 kB every 12 s among 10,000 peers around the world, most of them at home.
# `p2psim sweep` shows what IDONTWANT saves.
name: ethereum
duration: 150s
warmup: 30s                   # the meshes form

churn: {synthetic: none, peers: 10000}
overlay: {protocol: uniform, view: 1, snapshots: 1}   # no other gossip runs beside it

network:
  latency: world
  jitter: 5ms
  bandwidth:                  # these two classes are assumed, not measured
    - {name: home, up: 25Mbit, down: 50Mbit, share: 80%}
    - {name: server, up: 1Gbit, down: 1Gbit}
split_by: [class, region]

protocols:
  blocks:
    code: gossipsub
    publish: 10
    size: 128kB
    validation: 50ms          # assumed
    dials: 35                 # so a peer has about 70 connections
    flood_publish: false
    # As the consensus specs have them:
    d: 8
    d_low: 6
    d_high: 12
    d_lazy: 6
    heartbeat_interval: 0.7s
    mcache_len: 6
    seen_ttl: 385s            # 550 heartbeats

sweep:
  grid:
    protocols.blocks.idontwant: [false, true]
  repeats: 3
  plots:
    - {cdf: blocks.delay, by: idontwant}
    - {cdf: blocks.duplicates, by: idontwant}
