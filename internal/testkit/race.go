package testkit

import (
	"runtime/debug"
	"slices"
	"testing"
)

// SkipUnderRace skips a long check of accuracy when the race detector, which makes
// it ten times longer, is on. Shorter tests must cover whatever it does concurrently.
func SkipUnderRace(t testing.TB) {
	t.Helper()
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("too slow under the race detector")
	}
}
