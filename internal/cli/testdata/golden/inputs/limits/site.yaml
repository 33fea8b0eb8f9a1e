cluster: slurm.conf
workload: {file: sacct.txt.gz, shares: shares.txt}
slurm: {exports: [qos.txt], timings: 3}
