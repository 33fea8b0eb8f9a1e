package testkit

import (
	"flag"
	"testing"
)

// MinimiseBriefly makes a short fuzzing run worth having. By default Go spends
// up to a minute shrinking each input that finds new coverage, and tries nothing
// new meanwhile. An explicit -fuzzminimizetime still wins.
func MinimiseBriefly(f *testing.F) {
	const name = "test.fuzzminimizetime"
	given := false
	flag.Visit(func(set *flag.Flag) { given = given || set.Name == name })
	if given {
		return
	}
	if err := flag.Set(name, "10x"); err != nil {
		f.Fatal(err)
	}
}
