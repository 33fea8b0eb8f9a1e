# Buy two H100 nodes, on which jobs run 2.2 times as fast.
version: 1
cluster: cluster.yaml
policy: slurm
measure: {from: 2d, to: 100%}
workload: {file: jobs.csv, add: new-group.csv, demand: 1.4}
workload.account.robotics.demand: 1 # the new group does not grow too
nodes.h100: {count: 2, gpu: 8, gpu_model: h100, purchase_price: 290000, life: 5y, running_cost: 14000, price: 55}
speed.models: a100=1,h100=2.2
