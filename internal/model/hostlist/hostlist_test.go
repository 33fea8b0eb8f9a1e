package hostlist_test

import (
	"slices"
	"testing"

	"github.com/rehearse/rehearse/internal/model/hostlist"
)

func TestCompressJoinsOnlyConsecutiveNames(t *testing.T) {
	got := hostlist.Compress([]string{"n10", "a100-03", "n9", "a100-02", "head", "a100-05", "n08"})
	if want := "a100-[02-03],a100-05,head,n08,n[9-10]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func FuzzCompressIsReadBack(f *testing.F) {
	f.Add("a1,gpu[01-04,7]-[1-2]")
	f.Add("n[8-11],n09")
	f.Fuzz(func(t *testing.T, list string) {
		names, err := hostlist.Expand(list)
		if err != nil {
			return
		}
		again, err := hostlist.Expand(hostlist.Compress(names))
		if err != nil || !slices.Equal(slices.Sorted(slices.Values(again)), slices.Sorted(slices.Values(names))) {
			t.Errorf("%q came back as %q, %v", names, again, err)
		}
	})
}
