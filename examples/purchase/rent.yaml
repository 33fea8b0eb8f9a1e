# Rent up to four A100 nodes whenever jobs wait.
version: 1
cluster: cluster.yaml
policy: slurm
measure: {from: 2d, to: 100%}
workload: {file: jobs.csv, add: new-group.csv, demand: 1.4}
workload.account.robotics.demand: 1 # the new group does not grow too
nodes.cloud: {count: 0, max: 4, gpu: 8, gpu_model: a100, price: 22}
autoscaler: {name: cheapest, startup_delay: 5m}
