jobs: [{count: 5000, resources: {CPU: 1}}]
