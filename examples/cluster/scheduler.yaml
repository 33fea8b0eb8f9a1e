# Would another scheduler shorten the waits?
#   rehearse compare examples/cluster/scheduler.yaml --policy fifo,easy,lookahead,tiresias --seeds 1-5
#
# Why did one job wait?
#   rehearse explain 700 examples/cluster/scheduler.yaml
#
# Which placement packs these requests best?
#   rehearse pack examples/cluster/scheduler.yaml --placement best-fit,fgd,lookahead --seeds 1-10
version: 1
cluster: cluster.yaml
workload:
  file: jobs.csv # made by: rehearse generate --jobs 1500 --gpus 64 --load 0.8 --seed 1
  interarrival: 2m # new arrivals for each seed
