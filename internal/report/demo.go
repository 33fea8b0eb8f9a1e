package report

import (
	"fmt"
	"io"

	"github.com/rehearse/rehearse/internal/study"
)

// Demo writes the demo's two comparisons.
func Demo(w io.Writer, d *study.Demo) {
	fmt.Fprintf(w, "%s\n\n", study.DemoIntro)
	Comparison(w, d.Comparison)
	fmt.Fprintf(w, "\n\n%s\n\n", study.DemoExperimentIntro)
	Comparison(w, d.Experiments)
	fmt.Fprintln(w, "\nNext, with your own files: rehearse compare --cluster FILE --workload FILE --policy fifo,easy")
}
