cluster: slurm.conf
workload: {file: sacct.txt.gz, shares: shares.txt}
slurm: {exports: [qos.txt, events.txt, reservations.txt], timings: 3}
