package synth

import (
	"bufio"
	"fmt"
	"io"
	"strconv"

	"github.com/rehearse/rehearse/internal/model"
)

// WriteCSV writes the workload in Rehearse's own table format.
func WriteCSV(w io.Writer, s Spec) error {
	out := bufio.NewWriter(w)
	fmt.Fprintln(out, "id,submit,duration,gpus,cpus,memory,instances,time_limit,user")
	seconds := func(t model.Time) string { return strconv.FormatFloat(t.Seconds(), 'f', -1, 64) }
	for j := range Jobs(s) {
		b := j.Request.Bundles[0]
		_, err := fmt.Fprintf(out, "%s,%s,%s,%v,%v,%dGi,%d,%s,%s\n", j.ID, seconds(j.Submit), seconds(j.Duration),
			b.GPU, b.CPU, b.Memory/model.GiB, b.Count, seconds(j.TimeLimit), j.Owner.User)
		if err != nil {
			return err
		}
	}
	return out.Flush()
}
