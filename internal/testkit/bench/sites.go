package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/testkit/site"
)

// siteRun is one way to replay the made-up site, with how many times the floor it may take.
type siteRun struct {
	name, flags string // DIR/ in flags stands for the site's folder
	atMost      float64
}

func siteRuns() []siteRun {
	const fixed = "--cluster DIR/cluster.yaml --workload DIR/jobs.csv --policy "
	const cloud = "--cluster DIR/cloud.yaml --workload DIR/jobs.csv --autoscaler "
	runs := []siteRun{
		{"fifo", fixed + "fifo", 6},
		{"fgd", fixed + "fgd", 15},
		{"lookahead", fixed + "lookahead", 15},
		{"kubernetes", fixed + "kubernetes", 20},
		{"kueue", fixed + "kubernetes --set kubernetes.manifests=DIR/kueue.yaml", 60},
		{"easy", fixed + "easy", 40},
		{"slurm", "--cluster DIR/slurm.conf --workload DIR/sacct.txt --set workload.shares=DIR/assoc.txt", 60},
		{"ray-v1", cloud + "ray-v1", 150},
		{"ray-v2", cloud + "ray-v2", 100},
		{"cheapest", cloud + "cheapest", 100},
		{"karpenter", "--workload DIR/jobs.csv --set kubernetes.manifests=DIR/nodepools.yaml " +
			"--set karpenter.instance_types=DIR/instance_types.json", 150},
		{"elasticflow with deadlines", fixed + "elasticflow --set workload.deadlines=0.5-1.5", 150},
	}
	for _, policy := range strings.Fields("priority sjf srtf tiresias ray elasticflow edf rp hops drr") {
		runs = append(runs, siteRun{policy, fixed + policy, 150})
	}
	return runs
}

func siteCases() (list []benchCase) {
	const large, small = 2000, 200 // nodes
	for _, run := range siteRuns() {
		againstFloor := func(b *bench) (commands, error) {
			ours, err := b.replaySite(large, run)
			floor, floorErr := floorOver(filepath.Join(b.siteDir(large), "jobs.csv"))
			return commands{ours: ours, theirs: floor}, errors.Join(err, floorErr)
		}
		againstTenth := func(b *bench) (commands, error) {
			ours, err := b.replaySite(large, run)
			tenth, tenthErr := b.replaySite(small, run)
			return commands{ours: ours, theirs: tenth}, errors.Join(err, tenthErr)
		}
		list = append(list,
			benchCase{name: "site " + run.name, against: "the floor", commands: againstFloor, atMost: run.atMost,
				memory: 500 * model.MiB},
			benchCase{name: "growth " + run.name, against: "a tenth of the site", commands: againstTenth, atMost: 15,
				memoryGrowth: 12})
	}
	list = append(list, benchCase{name: "wide jobs", against: "narrow ones", commands: wideAgainstNarrow, atMost: 3})
	for _, name := range strings.Fields("kth-sp2 hpc2n cerit-2013 theta-2022 theta-2023-late thetagpu-2023") {
		list = append(list, benchCase{
			name: "log " + name, against: "the floor", commands: productionLog(name), atMost: 60,
		})
	}
	return list
}

func floorOver(workload string) ([]string, error) {
	self, err := os.Executable()
	return []string{self, "-floor", workload}, err
}

func (b *bench) siteDir(nodes int) string {
	return filepath.Join(b.dir, fmt.Sprint("site-", nodes))
}

// replaySite returns a run's command, and writes the site unless an earlier case has.
func (b *bench) replaySite(nodes int, run siteRun) ([]string, error) {
	dir, command := b.siteDir(nodes), []string{b.rehearse, "run", "--json"}
	for flag := range strings.FieldsSeq(run.flags) {
		command = append(command, strings.Replace(flag, "DIR", dir, 1))
	}
	err := os.Mkdir(dir, 0o700)
	if errors.Is(err, os.ErrExist) {
		return command, nil
	}
	// Another process draws it, since a child is charged with its parent's memory.
	self, selfErr := os.Executable()
	_, drawErr := timed("", []string{self, "-site", dir, "-nodes", fmt.Sprint(nodes), "-seed", fmt.Sprint(b.seed)})
	return command, errors.Join(err, selfErr, drawErr)
}

func writeSite(dir string, nodes int, seed uint64) error {
	size := site.Size{Nodes: nodes, Jobs: 100 * nodes, Users: 300, Load: 0.9, ArrayShare: 0.35, Seed: seed}
	return errors.Join(os.MkdirAll(dir, 0o700), site.New(size).Write(dir))
}

// wideAgainstNarrow plays one schedule on a machine of 49,152 processors, and on one of 96.
func wideAgainstNarrow(b *bench) (commands, error) {
	replay := func(unit int) ([]string, error) {
		var log bytes.Buffer
		fmt.Fprintln(&log, "; MaxProcs:", 96*unit)
		for i := 1; i <= 1000; i++ {
			size, run := unit<<(i*7%5), 600+i*977%9000
			fmt.Fprintln(&log, i, i*200, 0, run, size, -1, -1, size, 2*run, "-1 1 1 1 -1 -1 -1 -1 -1")
		}
		path := filepath.Join(b.dir, fmt.Sprint("units-of-", unit, ".swf"))
		command := []string{b.rehearse, "run", "--json", "--cluster", path, "--workload", path, "--policy", "slurm"}
		return command, os.WriteFile(path, log.Bytes(), 0o600)
	}
	wide, wideErr := replay(512)
	narrow, narrowErr := replay(1)
	return commands{ours: wide, theirs: narrow}, errors.Join(wideErr, narrowErr)
}

// productionLog unpacks the log first, so that neither side is timed on that.
func productionLog(name string) func(*bench) (commands, error) {
	return func(b *bench) (commands, error) {
		dir, log := filepath.Join(b.data, "production", name), filepath.Join(b.dir, name+".txt")
		packed, err := os.ReadFile(filepath.Join(dir, "sacct.txt.gz"))
		if err != nil {
			return commands{}, fmt.Errorf("%w: %w", errSkipped, err)
		}
		unpacker, err := gzip.NewReader(bytes.NewReader(packed))
		if err != nil {
			return commands{}, err
		}
		text, err := io.ReadAll(unpacker)
		floor, floorErr := floorOver(log)
		ours := []string{b.rehearse, "run", "--json", "--cluster", filepath.Join(dir, "slurm.conf"), "--workload", log}
		return commands{ours: ours, theirs: floor}, errors.Join(err, floorErr, os.WriteFile(log, text, 0o600))
	}
}
