#!/usr/bin/env bash
# Runs deploy/sweep/slurm-array.sh on a real single-node Slurm and checks that the
# merged shards equal the unsharded comparison.
#
# Usage: test/slurm-sweep.sh [BINARY]
# Needs root and Debian's slurmctld, slurmd, slurm-client, munge and iproute2.
set -euo pipefail
repo=$(cd "$(dirname "$0")/.." && pwd)

if [[ ${1:-} != --inside ]]; then
	dir=$(mktemp -d)
	trap 'rm -rf "$dir"' EXIT
	chmod 755 "$dir" # munged wants its socket within everyone's reach
	if [[ $# -gt 0 ]]; then cp "$1" "$dir/rehearse"; else go -C "$repo" build -o "$dir/rehearse" ./cmd/rehearse; fi
	# The daemons see only a loopback of their own, and end with the script that
	# is the first process of their PID namespace.
	timeout -s KILL 120 unshare --net --pid --fork --kill-child --mount-proc "$repo/test/slurm-sweep.sh" --inside "$dir"
	exit
fi

cd "$2"
trap '[[ $? == 0 ]] || tail -n 20 ./*.log' EXIT
export PATH=$PWD:$PATH:/usr/sbin SLURM_CONF=$PWD/slurm.conf

await() {
	for _ in {1..200}; do
		if "$@"; then return; fi
		sleep 0.2
	done
	echo "gave up waiting for: $*" >&2
	return 1
}
node_is_idle() { [[ $(sinfo -h -o %t 2>/dev/null) == idle ]]; }
queue_is_empty() { [[ -z $(squeue -h) ]]; }

ip link set lo up
ip address add 127.0.0.2/8 dev lo # with 127.0.0.1 alone, the resolver sees no IPv4
host=$(hostname -s)
mkdir state spool
cat >slurm.conf <<EOF
ClusterName=sweep
SlurmctldHost=$host(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$PWD/munge.socket
StateSaveLocation=$PWD/state
SlurmdSpoolDir=$PWD/spool
SlurmctldPidFile=$PWD/slurmctld.pid
SlurmdPidFile=$PWD/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/pgid
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName=$host NodeAddr=127.0.0.1 CPUs=4
PartitionName=all Nodes=ALL Default=YES
EOF
echo CgroupPlugin=cgroup/v1 >cgroup.conf # version 2 needs systemd

mungekey --create --keyfile munge.key
munged --foreground --force --key-file "$PWD/munge.key" --socket "$PWD/munge.socket" \
	--pid-file "$PWD/munge.pid" --seed-file "$PWD/munge.seed" &>munged.log &
await test -S munge.socket
slurmctld -D &>slurmctld.log &
slurmd -D &>slurmd.log &
await node_is_idle

rehearse generate --jobs 300 --gpus 32 >jobs.csv
echo 'nodes: [{name: a100, count: 4, cpu: 96, memory: 768Gi, gpu: 8}]' >cluster.yaml
# Random placement makes the seeds differ, so a run in the wrong place would show.
sweep=(--cluster cluster.yaml --workload jobs.csv --placement random --policy 'fifo,easy' --seeds 1-5)
rehearse compare "${sweep[@]}" --json >whole.json

submit() {
	sbatch --quiet --array="$1" "$repo/deploy/sweep/slurm-array.sh" sweep "${sweep[@]}"
	await queue_is_empty
}

submit 1-4 # task ids need not start at 0
rehearse merge sweep --json | cmp - whole.json

rm sweep/runs/000002.json
if rehearse merge sweep 2>merge.log; then
	echo "merge accepted a sweep that lacks a run" >&2
	exit 1
fi
grep -q 'shard 2/4' merge.log
REHEARSE_SHARDS=4 submit 2
rehearse merge sweep --json | cmp - whole.json

echo "ok: a job array on $(sinfo --version) gives the unsharded result"
