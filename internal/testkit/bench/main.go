// Command bench measures Rehearse against its speed targets:
//
//	go run ./internal/testkit/bench [-only REGEXP] [-helios DIR] [-simon FILE] [-elasticflow DIR]
//
// Every figure is the CPU time of a whole process, user plus system, and the
// least of several runs. A case whose peer or data is not given is skipped, and
// says so.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"

	"github.com/rehearse/rehearse/internal/report"
)

// bench is the flags and the scratch folder of one invocation.
type bench struct {
	helios, simon, elasticflow, python, data string
	repeats                                  int
	seed                                     uint64

	dir, rehearse string
}

func main() {
	log.SetFlags(0)
	var b bench
	only := flag.String("only", "", "run the cases whose name matches this `regexp`")
	floorOf := flag.String("floor", "", "make the floor's pass over this `file` and exit")
	flag.StringVar(&b.helios, "helios", "", "a checkout of S-Lab-System-Group/HeliosArtifact")
	flag.StringVar(&b.simon, "simon", "", "the simon binary of hkust-adsl/kubernetes-scheduler-simulator")
	flag.StringVar(&b.elasticflow, "elasticflow", "", "a checkout of pkusys/ElasticFlow")
	flag.StringVar(&b.python, "python", "python3", "a Python with pandas, for the peers")
	flag.StringVar(&b.data, "data", cmp.Or(os.Getenv("REHEARSE_DATA"), "../shared/data"), "the data folder")
	flag.IntVar(&b.repeats, "repeats", 3, "runs of each measurement; a peer runs once")
	flag.Uint64Var(&b.seed, "seed", 1, "of the made-up site")
	siteDir := flag.String("site", "", "write the made-up site to this `folder` and exit")
	nodes := flag.Int("nodes", 2000, "of that site, which has 100 jobs for each")
	flag.Parse()
	var err error
	switch {
	case *floorOf != "":
		err = floor(*floorOf)
	case *siteDir != "":
		err = writeSite(*siteDir, *nodes, b.seed)
	default:
		err = b.run(*only)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func (b *bench) run(only string) (err error) {
	wanted, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	b.dir, err = os.MkdirTemp("", "rehearse-bench")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.dir)) }()
	b.rehearse = filepath.Join(b.dir, "rehearse")
	const program = "github.com/rehearse/rehearse/cmd/rehearse"
	if _, err := timed("", []string{"go", "build", "-o", b.rehearse, program}); err != nil {
		return fmt.Errorf("building: %w", err)
	}
	header := []string{"case", "against", "CPU", "theirs", "ratio", "target", "memory", ""}
	table := report.Table{Header: header, Names: 2}
	missed := 0
	for _, c := range cases() {
		if !wanted.MatchString(c.name) {
			continue
		}
		log.Println("measuring", c.name)
		ours, base, err := b.measure(c)
		if errors.Is(err, errSkipped) {
			log.Printf("  %v", err)
			continue
		} else if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		cells, met := c.judge(ours, base)
		table.Add(cells...)
		if !met {
			missed++
		}
	}
	table.Write(os.Stdout)
	if missed > 0 {
		return fmt.Errorf("%s missed", report.Counted(missed, "target"))
	}
	return nil
}
