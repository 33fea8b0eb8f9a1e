# Preparation on CPUs, then training in groups, then inference on shared GPUs.
jobs:
  - {id: prepare, count: 400, duration: 15m, resources: {CPU: 2, memory: 4Gi}}
  - {id: train, count: 8, duration: 1h, after: prepare, strategy: PACK, bundles: [{CPU: 4, GPU: 1, memory: 10Gi, count: 4}]}
  - {id: infer, count: 120, duration: 20m, after: train, resources: {CPU: 1, GPU: 0.25, memory: 2Gi}}
