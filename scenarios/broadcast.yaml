# One block floods 5,000 peers around the world, in about a second of an hour's run.
name: broadcast
duration: 1h

churn: {synthetic: none, peers: 5000}
network:
  latency: world
  bandwidth: {up: 50Mbit, down: 100Mbit}
overlay: {protocol: uniform}

protocols:
  flood: {code: broadcast.py}

sweep:
  grid: {protocols.flood.fanout: [2, 4, 8, 16]}
  repeats: 10
  plots: {x: time, y: flood.reached, by: fanout}
