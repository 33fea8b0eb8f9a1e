// Trainer stands in for python3 and the training scripts of Katib's examples.
//
// With --checkpoint it is the simple-pbt problem; otherwise it prints a loss that never reaches the
// examples' goals. FAIL and SILENT each hold an ending of the name of a trial that fails or prints nothing.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"github.com/rehearse/rehearse/internal/tuning/training"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

type checkpoint struct {
	Accuracy training.Checkpoint
	// Lineage names the trials that trained these weights, oldest first.
	Lineage []string
}

func main() {
	rate := flag.Float64("lr", 0, "learning rate")
	momentum := flag.Float64("momentum", 0, "momentum")
	dir := flag.String("checkpoint", "", "directory to resume from and save in")
	flag.Int("epochs", 0, "ignored")
	flag.Int("batch-size", 0, "ignored")
	afterScript := os.Args[2:]
	_ = flag.CommandLine.Parse(afterScript) // it exits on an error

	trial := os.Getenv("KATIB_TRIAL_NAME")
	switch {
	case chosen("FAIL", trial):
		log.Fatal("failing as asked")
	case chosen("SILENT", trial):
	case *dir == "":
		fmt.Printf("loss=%.6f\n", 0.1+math.Abs(*rate-0.03)+math.Abs(*momentum-0.7))
	default:
		if err := train(trial, *rate, filepath.Join(*dir, "training.ckpt")); err != nil {
			log.Fatal(err)
		}
	}
}

func chosen(variable, trial string) bool {
	ending := os.Getenv(variable)
	return ending != "" && strings.HasSuffix(trial, ending)
}

func train(trial string, rate float64, file string) error {
	state, err := load(file)
	if err != nil {
		return err
	}
	space, err := tune.NewSpace([]tune.ParameterSpec{{Name: "lr", Kind: tune.Double, Min: "0.0001", Max: "0.02"}})
	if err != nil {
		return err
	}
	problem, err := training.SimplePBT(space, tune.Maximize)
	if err != nil {
		return err
	}
	noise := rand.New(rand.NewPCG(math.Float64bits(rate), uint64(len(state.Lineage))))
	leg := problem.Train(training.Request{Point: tune.Point{rate}, From: state.Accuracy, Length: 1}, noise)
	state.Accuracy = leg.Saved
	state.Lineage = append(state.Lineage, trial)
	fmt.Printf("Validation-accuracy=%.4f\n", leg.Scores[0])
	return save(file, state)
}

func load(file string) (checkpoint, error) {
	var state checkpoint
	text, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return state, nil
	}
	if err != nil {
		return state, err
	}
	err = json.Unmarshal(text, &state)
	return state, err
}

// save overwrites the file and then sets its mode, as Python's shutil.copy of a temporary
// file does. That takes the file's owner, and leaves it closed to every other user.
func save(file string, state checkpoint) error {
	text, err := json.Marshal(state)
	if err != nil {
		return err
	}
	if err := os.WriteFile(file, text, 0o600); err != nil {
		return err
	}
	return os.Chmod(file, 0o600)
}
