# How many trials at a time should a tuning run take on this busy cluster?
#   rehearse compare examples/cluster/tuning.yaml --vary tune.parallel=2,8 --seeds 1-3
version: 1
cluster: cluster.yaml
workload: jobs.csv
policy: easy
experiment: ../pbt/experiment.yaml
trial: {gpus: 1, duration: 20m}
