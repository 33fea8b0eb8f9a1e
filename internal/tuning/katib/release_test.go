package katib

import (
	"fmt"
	"os"
	"slices"
	"testing"
)

// The first release left testdata/release with five trials finished and two running. On a restart it went on as below.
func TestTheStateOfTheFirstReleaseGoesOnAsItDid(t *testing.T) {
	c := start(t, pbt(5))
	check(t, os.CopyFS(c.dir, os.DirFS("testdata/release")))
	stored := c.ask(7)
	c.finish(stored[5], "9")
	c.finish(stored[6], "0")
	var got []string
	for _, trial := range c.ask(5) {
		got = append(got, fmt.Sprintf("%s x=%s from %s", trial.Name, trial.text(), c.weights(trial)))
	}
	want := []string{
		"exp-awp3gl-7 x=942.238 from exp-awp3gl-2",
		"exp-awp3gl-8 x=266.913 from exp-awp3gl-3",
		"exp-awp3gl-9 x=15.3624 from exp-awp3gl-4",
		"exp-awp3gl-10 x=12.2899 from exp-awp3gl-5",
		"exp-awp3gl-11 x=14.7479 from exp-awp3gl-5",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
