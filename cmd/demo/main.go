// Command demo prints what `rehearse demo` does. It builds in half the time, since it
// leaves out the command line, the Katib service and the Parquet writer.
package main

import (
	"context"
	"log"
	"os"

	"github.com/rehearse/rehearse/internal/report"
	"github.com/rehearse/rehearse/internal/study"
)

func main() {
	demo, err := study.RunDemo(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	report.Demo(os.Stdout, demo)
}
