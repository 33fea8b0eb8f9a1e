# Buy four more A100 nodes.
version: 1
cluster: cluster.yaml
policy: slurm
measure: {from: 2d, to: 100%}
workload: {file: jobs.csv, add: new-group.csv, demand: 1.4}
workload.account.robotics.demand: 1 # the new group does not grow too
nodes.new: {count: 4, gpu: 8, gpu_model: a100, purchase_price: 140000, life: 5y, running_cost: 9000, price: 22}
