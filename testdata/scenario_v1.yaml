# A scenario file of version 1, in each of the forms that it may take. Never edit it.
version: 1
nodes:
  - {name: a100, count: 2, cpu: 96, memory: 768Gi, gpu: 8, gpu_model: a100, price: 30}
nodes.a100.count: 10
workload: {file: ../examples/cluster/jobs.csv, rows: "0:300", load: 1.5}
policy: tiresias
placement: first-fit
tiresias:
  threshold: 2h
preemption.cost: 10s
seed: 7
