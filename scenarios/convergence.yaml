# How quickly gossip averaging converges, by the number of neighbours that each peer has.
name: convergence
duration: 40s

churn: {synthetic: none, peers: 10000}
network: {latency: world}
overlay: {protocol: uniform, snapshots: 1}

protocols:
  averaging:
    code: averaging.py
    observe: {code: averaging.py:deviation, every: 1s}

sweep:
  grid: {protocols.averaging.neighbours: [1, 2, 4, 20]}
  repeats: 5
  plots: {x: time, y: averaging.standard_deviation, by: neighbours, yscale: log}
