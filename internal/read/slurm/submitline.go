package slurm

import (
	"cmp"
	"iter"
	"slices"
	"strings"
)

// A SubmitLine may hold secrets. Nothing of it may reach a note, an error or a job
// but the numbers and names that are parsed from known options.

// longNames gives the short options that are of use here their long names.
var longNames = map[byte]string{
	'a': "array", 'b': "begin", 'd': "dependency", 'H': "hold", 'G': "gpus", 'N': "nodes", 'n': "ntasks",
}

// The options of sbatch, salloc and srun that never take the next word as their value.
var (
	shortSwitches = "EHhIKklOQsuVvWXZ"
	longSwitches  = strings.Fields(`contiguous exact exclusive get-user-env hold ignore-pbs immediate kill-on-bad-exit
		label nice no-bell no-kill no-requeue no-shell overcommit overlap oversubscribe parsable preserve-env propagate
		pty quiet reboot requeue resv-ports spread-job stepmgr test-only unbuffered use-min-nodes verbose wait x11`)
)

// submitOptions yields the long name and the value of each option of a SubmitLine.
// It stops at the job's script or --wrap, whose own arguments may look the same.
func submitOptions(line string) iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		rest := line
		word := func() (w string) {
			w, rest, _ = strings.Cut(strings.TrimLeft(rest, " "), " ")
			return w
		}
		word() // the command
		for w := word(); len(w) > 1 && w[0] == '-'; w = word() {
			name, value := cmp.Or(longNames[w[1]], w[1:2]), w[2:]
			complete := value != "" || strings.Contains(shortSwitches, w[1:2])
			if w[1] == '-' {
				name, value, complete = strings.Cut(w[2:], "=")
				complete = complete || slices.Contains(longSwitches, name)
			}
			if !complete {
				value = word()
			}
			if name == "wrap" || !yield(name, strings.Trim(value, `"'`)) {
				return
			}
		}
	}
}
