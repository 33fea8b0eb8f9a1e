package main

import (
	"fmt"
	"os"

	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/report"
)

// benchCase is one target: Rehearse's cost against that of something else.
type benchCase struct {
	name, against string
	measure       func(*bench) (ours, base cost, err error)
	// Either Rehearse may take atMost times as long, or it must be faster times quicker.
	atMost, faster float64
	memory         model.Bytes // the most that it may use, if not 0
	memoryToo      bool        // atMost also bounds the ratio of memory
}

func cases() []benchCase {
	large, medium := size{1_000_000, 10_000, 0.9, 1}, size{100_000, 1_000, 0.9, 1}
	overloaded, moreOverloaded := size{100_000, 1_000, 1.5, 1}, size{1_000_000, 1_000, 1.5, 1}
	list := []benchCase{
		{name: "million fifo", against: "the floor", measure: againstFloor(large, "fifo"), atMost: 4, memory: 600 * model.MiB},
		{name: "million fgd", against: "the floor", measure: againstFloor(large, "fgd"), atMost: 10},
		{name: "million easy", against: "the floor", measure: againstFloor(large, "easy"), atMost: 10},
		// A million jobs fill 1,000 nodes for 8 days, or for a year if each is 47 times as long.
		{name: "slurm year", against: "the floor", measure: againstFloor(size{1_000_000, 1_000, 0.9, 47}, "slurm"), atMost: 60},
		{name: "slurm short jobs", against: "the floor", measure: againstFloor(size{1_000_000, 1_000, 0.9, 1}, "slurm"), atMost: 60},
		{name: "ten times the nodes", against: "million fifo", measure: scaling(size{1_000_000, 100_000, 0.9, 1}, large, "fifo"), atMost: 2},
		{name: "ten million jobs", against: "million fifo", measure: scaling(size{10_000_000, 10_000, 0.9, 1}, large, "fifo"), atMost: 12, memoryToo: true},
	}
	for _, policy := range []string{"fifo", "fgd", "easy"} {
		list = append(list, benchCase{name: "growing queue " + policy, against: "a tenth of the jobs", measure: scaling(moreOverloaded, overloaded, policy), atMost: 15})
	}
	for _, policy := range []string{"elasticflow", "rp", "fgd", "drr", "hops"} {
		list = append(list, benchCase{name: "defrag " + policy, against: "the floor", measure: againstFloor(medium, policy), atMost: 100})
	}
	return append(list,
		benchCase{name: "peer helios", against: "Helios", measure: (*bench).againstHelios, faster: 1000},
		benchCase{name: "peer simon", against: "simon", measure: (*bench).againstSimon, faster: 2000},
		benchCase{name: "peer elasticflow", against: "its artifact", measure: (*bench).againstElasticFlow, faster: 200},
	)
}

func againstFloor(s size, policy string) func(*bench) (cost, cost, error) {
	return func(b *bench) (cost, cost, error) {
		command, workload, err := b.replay(s, policy)
		if err != nil {
			return cost{}, cost{}, err
		}
		self, err := os.Executable()
		if err != nil {
			return cost{}, cost{}, err
		}
		return b.pair(command, []string{self, "-floor", workload})
	}
}

func scaling(larger, smaller size, policy string) func(*bench) (cost, cost, error) {
	return func(b *bench) (cost, cost, error) {
		ours, _, err := b.replay(larger, policy)
		if err != nil {
			return cost{}, cost{}, err
		}
		base, _, err := b.replay(smaller, policy)
		if err != nil {
			return cost{}, cost{}, err
		}
		return b.pair(ours, base)
	}
}

func (c benchCase) judge(ours, base cost) (cells []string, met bool) {
	ratio := ours.cpu.Seconds() / base.cpu.Seconds()
	shown, target := report.Number(ratio)+"x", "at most "+report.Number(c.atMost)+"x"
	met = ratio <= c.atMost
	if c.faster > 0 {
		shown, target, met = report.Number(1/ratio)+"x faster", "at least "+report.Number(c.faster)+"x", 1/ratio >= c.faster
	}
	memory := ours.peak.String()
	if c.memory > 0 {
		memory, met = memory+" of "+c.memory.String(), met && ours.peak <= c.memory
	}
	if c.memoryToo && base.peak > 0 {
		growth := float64(ours.peak) / float64(base.peak)
		memory, met = fmt.Sprintf("%s, %.1fx", memory, growth), met && growth <= c.atMost
	}
	verdict := "met"
	if !met {
		verdict = "MISSED"
	}
	seconds := func(c cost) string { return fmt.Sprintf("%.3f s", c.cpu.Seconds()) }
	return []string{c.name, c.against, seconds(ours), seconds(base), shown, target, memory, verdict}, met
}
