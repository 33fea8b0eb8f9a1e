cluster: nodes.yaml
workload: jobs.csv
