package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/rehearse/rehearse/internal/assemble/synth"
	"github.com/rehearse/rehearse/internal/base/outdir"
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
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil {
		return cost{}, fmt.Errorf("%v: %w\n%s", command, err, output[max(0, len(output)-2000):])
	}
	return cost{cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), peakMemory(cmd.ProcessState)}, nil
}

// commands is the two command lines of a case.
type commands struct {
	ours, theirs []string
	// peer is set if theirs is another simulator, which is slow and so runs only once.
	peer bool
	dir  string // where theirs runs
}

// measure runs a case's commands in turn, so that a busy spell slows them alike,
// and returns the cheapest run of each.
func (b *bench) measure(of benchCase) (ours, theirs cost, err error) {
	c, err := of.commands(b)
	run := func(least *cost, dir string, command []string) {
		used, runErr := timed(dir, command)
		err = errors.Join(err, runErr)
		if least.cpu == 0 || used.cpu < least.cpu {
			*least = used
		}
	}
	for repeat := 0; repeat < b.repeats && err == nil; repeat++ {
		run(&ours, "", c.ours)
		if err == nil && (repeat == 0 || !c.peer) {
			run(&theirs, c.dir, c.theirs)
		}
	}
	return ours, theirs, err
}

// size is a generated workload and the cluster that it is paced for.
type size struct {
	jobs, nodes int
	load        float64
	stretch     float64 // of the run times
}

func (b *bench) workload(s size) string {
	return filepath.Join(b.dir, fmt.Sprintf("%d-%d-%v-%v.csv", s.jobs, s.nodes, s.load, s.stretch))
}

// generate writes a workload, unless an earlier case has.
func (b *bench) generate(s size) error {
	if _, err := os.Stat(b.workload(s)); err == nil {
		return nil
	}
	spec := synth.Spec{Jobs: s.jobs, GPUs: 8 * s.nodes, Load: s.load, Seed: 1, Stretch: s.stretch}
	write := func(w io.Writer) error { return synth.WriteCSV(w, spec) }
	return outdir.Replace(context.Background(), b.workload(s), write)
}

// replay returns the command that runs a policy on a size.
func (b *bench) replay(s size, policy string) []string {
	const set = "--set=nodes.a100."
	node := synth.Node(s.nodes).Resources
	return []string{b.rehearse, "run", "--json", "--workload", b.workload(s), "--policy", policy,
		fmt.Sprint(set, "count=", s.nodes), fmt.Sprint(set, "gpu=", node.GPU),
		fmt.Sprint(set, "cpu=", node.CPU), fmt.Sprint(set, "memory=", int64(node.Memory))}
}
