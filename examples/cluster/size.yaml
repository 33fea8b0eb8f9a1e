# What would more nodes buy?
#   rehearse compare examples/cluster/size.yaml --vary nodes.a100.count=8,10,12
#
# What is the cheapest way to start 95% of jobs within half an hour?
#   rehearse plan examples/cluster/size.yaml --policy fifo,easy --vary nodes.a100.count=4..24 --require 'wait_s.p95<=30m'
version: 1
cluster: cluster.yaml
workload: jobs.csv
