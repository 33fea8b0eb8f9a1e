# Buy nothing, and let each user hold at most 16 GPUs.
version: 1
cluster: cluster.yaml
policy: slurm
measure: {from: 2d, to: 100%}
workload: {file: jobs.csv, add: new-group.csv, demand: 1.4}
workload.account.robotics.demand: 1 # the new group does not grow too
slurm.max_gpus_per_user: 16
