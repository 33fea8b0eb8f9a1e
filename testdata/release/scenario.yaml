version: 1
nodes:
  - {name: a100, count: 3, cpu: 96, memory: 768Gi, gpu: 8, gpu_model: a100, price: 30}
  - {name: t4, count: 2, cpu: 48, memory: 192Gi, gpu: 4, gpu_model: t4, price: 4}
workload: {file: jobs.csv, interarrival: 90s}
policy: easy
seed: 7
