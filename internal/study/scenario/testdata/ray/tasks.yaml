jobs: [{count: 5000, duration: 200s, resources: {CPU: 1}}]
