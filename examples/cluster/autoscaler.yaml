# What would the same work cost on nodes that come and go?
#   rehearse compare examples/cluster/autoscaler.yaml --autoscaler ray-v1,ray-v2,cheapest
version: 1
cluster: cluster.yaml
workload: jobs.csv
policy: easy
nodes:
  a100: {count: 0, max: 16}
autoscaler:
  startup_delay: 3m
