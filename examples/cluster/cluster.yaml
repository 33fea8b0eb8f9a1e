nodes:
  - {name: a100, count: 8, cpu: 96, memory: 768Gi, gpu: 8, gpu_model: a100, price: 32.77}
