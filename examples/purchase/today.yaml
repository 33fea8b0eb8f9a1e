# The cluster and its jobs as they are. All the files here are made up; docs/purchase.md uses them.
version: 1
cluster: cluster.yaml
policy: slurm
measure: {from: 2d, to: 100%}
workload: jobs.csv
