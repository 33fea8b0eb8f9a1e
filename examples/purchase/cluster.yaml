# The cluster is paid for, so it only costs its power, space and support.
nodes:
  - {name: a100, count: 8, gpu: 8, gpu_model: a100, running_cost: 9000}
