// Command regret measures how near each search comes to the least value of standard functions, beside Optuna's.
package main

import (
	"flag"
	"fmt"
	"log"
	"math"
	"regexp"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/rehearse/rehearse/internal/model/random"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

const (
	trials       = 80
	optunaPrefix = "optuna-"
)

func main() {
	searches := flag.String("searches", tune.Default+",optuna-tpe,optuna-multivariate-tpe",
		"Rehearse's algorithms, and optuna-tpe, optuna-multivariate-tpe or optuna-gp")
	python := flag.String("python", "python3", "an interpreter that has Optuna")
	only := flag.String("only", "", "a regular expression for the functions' names")
	seeds, first := flag.Int("seeds", 20, "how many seeds"), flag.Int("first", 1, "the first seed")
	flag.Parse()
	b := &bench{python: *python}
	for i := range *seeds {
		b.seeds = append(b.seeds, random.Seed(*first+i))
	}
	if err := b.printTable(strings.Split(*searches, ","), regexp.MustCompile(*only)); err != nil {
		log.Fatal(err)
	}
}

type bench struct {
	seeds  []random.Seed
	python string
	optuna *optuna // nil until it is needed
}

// printTable gives the median regrets, as Markdown.
func (b *bench) printTable(searches []string, only *regexp.Regexp) error {
	fmt.Printf("| Function | %s |\n|---|%s\n", strings.Join(searches, " | "), strings.Repeat("--:|", len(searches)))
	for _, p := range slices.Concat(problems, rough) {
		if !only.MatchString(p.name) {
			continue
		}
		row := "| " + p.name + " |"
		for _, search := range searches {
			regret, err := b.medianRegret(search, &p)
			if err != nil {
				return err
			}
			row += fmt.Sprintf(" %.3g |", regret)
		}
		fmt.Println(row)
	}
	if b.optuna != nil {
		return b.optuna.stop()
	}
	return nil
}

// medianRegret goes by the trial with the best score, which is the one that a user would take.
func (b *bench) medianRegret(search string, p *problem) (float64, error) {
	var regrets []float64
	for _, seed := range b.seeds {
		noise := seed.Stream("noise")
		bestScore, regret := math.Inf(1), math.Inf(1)
		err := b.search(search, p, seed, func(point []float64) float64 {
			value := p.value(point)
			score := value + p.noise*noise.NormFloat64()
			if score < bestScore {
				bestScore, regret = score, value-p.least
			}
			return score
		})
		if err != nil {
			return 0, err
		}
		regrets = append(regrets, regret)
	}
	slices.Sort(regrets)
	return stat.Mean(regrets[(len(regrets)-1)/2:len(regrets)/2+1], nil), nil
}

func (b *bench) search(name string, p *problem, seed random.Seed, score func([]float64) float64) (err error) {
	sampler, isOptunas := strings.CutPrefix(name, optunaPrefix)
	if !isOptunas {
		return ownSearch(name, p, seed, score)
	}
	if b.optuna == nil {
		b.optuna, err = startOptuna(b.python)
	}
	if err != nil {
		return err
	}
	return b.optuna.search(sampler, p, seed, score)
}

func ownSearch(name string, p *problem, seed random.Seed, score func([]float64) float64) error {
	s, err := tune.New(tune.Config{
		Parameters: p.space, Direction: tune.Minimize, Algorithm: tune.Algorithm{Name: name}, Seed: seed,
	})
	if err != nil {
		return err
	}
	for range trials {
		proposal := s.Ask()
		s.Tell(s.Add(proposal), tune.Outcome{State: tune.Succeeded, Score: score(proposal.Point)})
	}
	return nil
}
