package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/rehearse/rehearse/internal/assemble/synth"
	"github.com/rehearse/rehearse/internal/model"
)

var errSkipped = errors.New("skipped")

// cost is what a process used.
type cost struct {
	cpu  time.Duration
	peak model.Bytes // 0 where the system does not say
}

func timed(dir string, command []string) (cost, error) {
	cmd := exec.Command(command[0], command[1:]...)
	var output bytes.Buffer
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &output, &output
	if err := cmd.Run(); err != nil {
		return cost{}, fmt.Errorf("%v: %w\n%s", command, err, output.Bytes()[max(0, output.Len()-2000):])
	}
	return cost{cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), peakMemory(cmd.ProcessState)}, nil
}

// best runs the commands in turn, so that a busy spell slows them alike, and
// returns the cheapest run of each.
func (b *bench) best(commands ...[]string) ([]cost, error) {
	least := make([]cost, len(commands))
	for repeat := range b.repeats {
		for i, command := range commands {
			c, err := timed("", command)
			if err != nil {
				return nil, err
			}
			if repeat == 0 || c.cpu < least[i].cpu {
				least[i] = c
			}
		}
	}
	return least, nil
}

func (b *bench) pair(ours, base []string) (cost, cost, error) {
	costs, err := b.best(ours, base)
	if err != nil {
		return cost{}, cost{}, err
	}
	return costs[0], costs[1], nil
}

// size is a generated workload and the cluster that it is paced for.
type size struct {
	jobs, nodes int
	load        float64
	stretch     float64 // of the run times
}

// replay returns the command that runs a policy on a size, and the workload's file.
func (b *bench) replay(s size, policy string) (command []string, workload string, err error) {
	workload = filepath.Join(b.dir, fmt.Sprintf("%d-%d-%v-%v.csv", s.jobs, s.nodes, s.load, s.stretch))
	if _, err := os.Stat(workload); err != nil {
		f, err := os.Create(workload)
		if err != nil {
			return nil, "", err
		}
		if err := errors.Join(synth.WriteCSV(f, synth.Spec{Jobs: s.jobs, GPUs: 8 * s.nodes, Load: s.load, Seed: 1, Stretch: s.stretch}), f.Close()); err != nil {
			return nil, "", err
		}
	}
	command = []string{b.rehearse, "run", "--json", "--workload", workload, "--policy", policy}
	node := synth.Node(s.nodes).Resources
	for _, field := range []string{fmt.Sprint("count=", s.nodes), fmt.Sprint("gpu=", node.GPU), fmt.Sprint("cpu=", node.CPU), fmt.Sprint("memory=", int64(node.Memory))} {
		command = append(command, "--set", "nodes.a100."+field)
	}
	return command, workload, nil
}
