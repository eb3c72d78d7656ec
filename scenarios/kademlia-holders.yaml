# Kademlia's records, held by the closest peers or by those of them that are likeliest to stay.
#   p2psim run kademlia-holders.yaml      two copies, placed by forecast
#   p2psim sweep kademlia-holders.yaml    each policy, with one to six copies
# Add churn.trace=path/to/skype.avt to replay a real trace.
name: kademlia-holders
duration: 12d

churn:
  synthetic: skype
  start: 4h
  peers: 300

network:
  latency: world

overlay:
  period: 10min               # the gossip, by which peers find histories to learn from

prediction:
  train: 9d
  predictors: [seasonal]      # or bagged_ngram, or your own

protocols:
  dht:
    code: kademlia
    start: 10d
    timeout: 1s
    refresh: 1h
    lookups: 0
    records: 1000
    copies: 2
    holders: forecast
    replicate: 6h             # a holder that is online puts the record again

sweep:
  grid:
    protocols.dht.holders: [distance, uptime, forecast]
    protocols.dht.copies: [1, 2, 4, 6]
  repeats: 3
  plots:
    - {y: dht.found, x: copies, by: holders, goal: 99%}
    - {y: dht.republished, x: copies, by: holders}
