package main

import (
	"bufio"
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"

	"github.com/rehearse/rehearse/internal/model/random"
)

//go:embed sampler.py
var samplerScript string

// optuna is a Python process that runs one study after another; sampler.py has the protocol.
type optuna struct {
	process *exec.Cmd
	to      io.WriteCloser
	from    *json.Decoder
}

func startOptuna(python string) (*optuna, error) {
	process := exec.Command(python, "-c", samplerScript)
	process.Stderr = os.Stderr
	to, err := process.StdinPipe()
	if err != nil {
		return nil, err
	}
	from, err := process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &optuna{process, to, json.NewDecoder(bufio.NewReader(from))}, process.Start()
}

func (o *optuna) stop() error {
	if err := o.to.Close(); err != nil {
		return err
	}
	return o.process.Wait()
}

func (o *optuna) search(sampler string, p *problem, seed random.Seed, score func([]float64) float64) error {
	out := json.NewEncoder(o.to)
	study := map[string]any{"sampler": sampler, "seed": seed, "trials": trials, "parameters": p.space}
	if err := out.Encode(study); err != nil {
		return err
	}
	for range trials {
		var point []float64
		if err := o.from.Decode(&point); err != nil {
			return fmt.Errorf("optuna gave no point: %w", err)
		}
		reply := new(score(point))
		if math.IsNaN(*reply) {
			reply = nil
		}
		if err := out.Encode(reply); err != nil {
			return err
		}
	}
	return nil
}
