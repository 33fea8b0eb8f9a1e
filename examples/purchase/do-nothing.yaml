# Demand grows 40%, a new group joins, and nothing is done.
version: 1
cluster: cluster.yaml
policy: slurm
measure: {from: 2d, to: 100%}
workload: {file: jobs.csv, add: new-group.csv, demand: 1.4}
workload.account.robotics.demand: 1 # the new group does not grow too
