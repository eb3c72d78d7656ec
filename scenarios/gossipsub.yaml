# Waku's experiment with 1,000 real nodes under Shadow, for which docs/validation.md has the figures.
name: gossipsub
duration: 6min
warmup: 2min                  # the meshes form

churn: {synthetic: none, peers: 1000}
overlay: {protocol: uniform, view: 1, snapshots: 1}   # no other gossip runs beside it

network:
  latency: 100ms
  bandwidth: {up: 38Mbit, down: 83Mbit}

protocols:
  blocks:
    code: gossipsub
    publish: 10
    size: 100kB
    validation: 12ms
    dials: 50
    d: 6
    d_low: 4
    d_high: 12
    flood_publish: true
    idontwant: false

sweep:
  grid:
    protocols.blocks.size: [10kB, 100kB, 500kB]
  repeats: 3
  plots:
    - {cdf: blocks.delay, by: size}
