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

func againstHelios(b *bench) (commands, error) {
	data := filepath.Join(b.data, "recorded", "helios")
	vcs, jobs := filepath.Join(data, "vcs.csv"), filepath.Join(data, "jobs.csv")
	return commands{
		ours:   []string{b.rehearse, "run", "--cluster", vcs, "--workload", jobs, "--placement", "consolidate"},
		theirs: []string{b.python, "-c", heliosDriver, b.helios, vcs, jobs, b.dir}, peer: true,
	}, b.needs("helios", b.helios)
}

func againstElasticFlow(b *bench) (commands, error) {
	data := filepath.Join(b.data, "recorded", "elasticflow")
	return commands{
		ours: []string{b.rehearse, "run", "--workload", filepath.Join(data, "elasticVpollux_e.csv"),
			"--policy", "elasticflow", "--set", "workload.throughputs=" + filepath.Join(data, "throughputs_T4"),
			"--set", "nodes.t4.count=16", "--set", "nodes.t4.gpu=4", "--set", "elasticflow.slot=60s",
			"--set", "elasticflow.joint_admission=true", "--set", "elasticflow.overheads=true"},
		theirs: []string{b.python, "-c", elasticFlowDriver, b.elasticflow, filepath.Join(b.dir, "elasticflow")},
		peer:   true,
	}, b.needs("elasticflow", b.elasticflow)
}
