# Eighty short jobs on two NodePools, with no cluster file.
#   rehearse compare examples/karpenter/scenario.yaml --autoscaler karpenter,cheapest
version: 1
workload: jobs.csv
kubernetes:
  manifests: nodepools.yaml
autoscaler:
  startup_delay: 90s
run:
  until: idle
