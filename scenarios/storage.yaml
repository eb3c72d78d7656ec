# Replica placement: is a forecast a better guide than chance, or than past uptime?
#   p2psim run storage.yaml      three copies, by each policy
#   p2psim sweep storage.yaml    one to five copies
# Add churn.trace=path/to/skype.avt to replay a real trace.
name: storage
duration: 16d

churn:
  synthetic: skype
  start: 4h
  peers: 300

overlay:
  period: 5min

prediction:
  neighbours: 50
  train: 10d
  predictors:
    seasonal: {}

protocols:
  storage:
    code: storage.py:storage
    summary: storage.py:summary
    copies: 3
    candidates: 10            # online peers asked, each of which answers with its own forecast
    start: 10d                # once the peers have trained
    every: 1d                 # a placement lasts this long
    repair: null              # or how often an online owner adds copies for absent holders

sweep:
  grid:
    protocols.storage.copies: [1, 2, 3, 4, 5]
  repeats: 5
  plots:
    - {y: storage.*.unavailability, x: copies, goal: 1%}
    - {y: storage.*.unavailability, x: copies, baseline: uptime}
