nodes:
  - {name: a100, count: 4, cpu: 64, memory: 512Gi, gpu: 8, gpu_model: a100, price: 30, spot: true}
  - {name: t4, count: 5, cpu: 16, memory: 64Gi, gpu: 2, gpu_model: t4, price: 2}
  - {name: cpu, count: 2, cpu: 32, memory: 128Gi, price: 1, queues: [batch]}
