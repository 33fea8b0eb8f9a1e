package main

import (
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
)

var (
	//go:embed drivers/helios.py
	heliosDriver string
	//go:embed drivers/elasticflow.py
	elasticFlowDriver string
)

// needs skips a case whose peer or data is missing.
func (b *bench) needs(flag, value string) error {
	if value == "" {
		return fmt.Errorf("%w: give -%s", errSkipped, flag)
	}
	if _, err := os.Stat(b.data); err != nil {
		return fmt.Errorf("%w: give -data (%w)", errSkipped, err)
	}
	return nil
}

func (b *bench) againstPeer(ours, theirs []string, dir string) (cost, cost, error) {
	costs, err := b.best(append([]string{b.rehearse}, ours...))
	if err != nil {
		return cost{}, cost{}, err
	}
	peer, err := timed(dir, theirs)
	return costs[0], peer, err
}

func (b *bench) againstHelios() (cost, cost, error) {
	if err := b.needs("helios", b.helios); err != nil {
		return cost{}, cost{}, err
	}
	vcs, jobs := filepath.Join(b.data, "recorded", "helios", "vcs.csv"), filepath.Join(b.data, "recorded", "helios", "jobs.csv")
	return b.againstPeer(
		[]string{"run", "--cluster", vcs, "--workload", jobs, "--placement", "consolidate"},
		[]string{b.python, "-c", heliosDriver, b.helios, vcs, jobs, b.dir}, "")
}

func (b *bench) againstElasticFlow() (cost, cost, error) {
	if err := b.needs("elasticflow", b.elasticflow); err != nil {
		return cost{}, cost{}, err
	}
	data := filepath.Join(b.data, "recorded", "elasticflow")
	return b.againstPeer(
		[]string{"run", "--workload", filepath.Join(data, "elasticVpollux_e.csv"), "--policy", "elasticflow",
			"--set", "workload.throughputs=" + filepath.Join(data, "throughputs_T4"), "--set", "nodes.t4.count=16", "--set", "nodes.t4.gpu=4",
			"--set", "elasticflow.slot=60s", "--set", "elasticflow.joint_admission=true", "--set", "elasticflow.overheads=true"},
		[]string{b.python, "-c", elasticFlowDriver, b.elasticflow, filepath.Join(b.dir, "elasticflow")}, "")
}
