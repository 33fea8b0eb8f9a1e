package main

import (
	"errors"
	"fmt"

	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/report"
)

// benchCase is one target: Rehearse's cost against that of something else.
type benchCase struct {
	name, against string
	commands      func(*bench) (commands, error)
	// Either Rehearse may take atMost times as long, or it must be faster times quicker.
	atMost, faster float64
	memory         model.Bytes // the most that it may use, if not 0
	memoryGrowth   float64     // the most that the ratio of memory may be, if not 0
}

func cases() []benchCase {
	floor := func(name string, s size, policy string, atMost float64) benchCase {
		return benchCase{name: name, against: "the floor", commands: againstFloor(s, policy), atMost: atMost}
	}
	million := size{jobs: 1_000_000, nodes: 10_000, load: 0.9, stretch: 1}
	list := []benchCase{
		{name: "million fifo", against: "the floor", commands: againstFloor(million, "fifo"),
			atMost: 4, memory: 600 * model.MiB},
		floor("million fgd", million, "fgd", 10),
		floor("million easy", million, "easy", 10),
		// A million jobs fill 1,000 nodes for 8 days, or for a year if each is 47 times as long.
		floor("slurm year", size{1_000_000, 1_000, 0.9, 47}, "slurm", 60),
		floor("slurm short jobs", size{1_000_000, 1_000, 0.9, 1}, "slurm", 60),
		{name: "ten times the nodes", against: "million fifo", atMost: 2,
			commands: scaling(size{1_000_000, 100_000, 0.9, 1}, million, "fifo")},
		{name: "ten million jobs", against: "million fifo", atMost: 12, memoryGrowth: 12,
			commands: scaling(size{10_000_000, 10_000, 0.9, 1}, million, "fifo")},
	}
	for _, policy := range []string{"fifo", "fgd", "easy"} {
		list = append(list, benchCase{name: "growing queue " + policy, against: "a tenth of the jobs", atMost: 15,
			commands: scaling(size{1_000_000, 1_000, 1.5, 1}, size{100_000, 1_000, 1.5, 1}, policy)})
	}
	for _, policy := range []string{"elasticflow", "rp", "fgd", "drr", "hops"} {
		list = append(list, floor("defrag "+policy, size{100_000, 1_000, 0.9, 1}, policy, 100))
	}
	return append(append(siteCases(), list...),
		benchCase{name: "peer helios", against: "Helios", commands: againstHelios, faster: 1000},
		benchCase{name: "peer simon", against: "simon", commands: againstSimon, faster: 2000},
		benchCase{name: "peer elasticflow", against: "its artifact", commands: againstElasticFlow, faster: 200},
	)
}

func againstFloor(s size, policy string) func(*bench) (commands, error) {
	return func(b *bench) (commands, error) {
		floor, err := floorOver(b.workload(s))
		return commands{ours: b.replay(s, policy), theirs: floor}, errors.Join(err, b.generate(s))
	}
}

func scaling(larger, smaller size, policy string) func(*bench) (commands, error) {
	return func(b *bench) (commands, error) {
		c := commands{ours: b.replay(larger, policy), theirs: b.replay(smaller, policy)}
		return c, errors.Join(b.generate(larger), b.generate(smaller))
	}
}

// judge returns the case's row of the table, and whether its target was met.
func (c benchCase) judge(ours, base cost) (cells []string, met bool) {
	ratio := ours.cpu.Seconds() / base.cpu.Seconds()
	shown, target := report.Number(ratio)+"x", "at most "+report.Number(c.atMost)+"x"
	met = ratio <= c.atMost
	if c.faster > 0 {
		shown, target = report.Number(1/ratio)+"x faster", "at least "+report.Number(c.faster)+"x"
		met = 1/ratio >= c.faster
	}
	memory := ours.peak.String()
	if c.memory > 0 {
		memory += " of " + c.memory.String()
		met = met && ours.peak <= c.memory
	}
	if c.memoryGrowth > 0 && base.peak > 0 {
		growth := float64(ours.peak) / float64(base.peak)
		memory += fmt.Sprintf(", %.1fx", growth)
		met = met && growth <= c.memoryGrowth
	}
	verdict := "met"
	if !met {
		verdict = "MISSED"
	}
	seconds := func(c cost) string { return fmt.Sprintf("%.3f s", c.cpu.Seconds()) }
	return []string{c.name, c.against, seconds(ours), seconds(base), shown, target, memory, verdict}, met
}
