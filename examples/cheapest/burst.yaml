# Everything arrives at once.
jobs:
  - {count: 1500, duration: 20m, resources: {CPU: 1, memory: 1Gi}}
  - {count: 60, duration: 40m, resources: {CPU: 2, GPU: 1, memory: 8Gi}}
