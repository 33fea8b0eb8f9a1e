package slurm

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
)

func TestAUsualDurationReadsAsAnyOther(t *testing.T) {
	rng, usual := rand.New(rand.NewPCG(3, 3)), 0
	for range 5000 {
		days := []string{"", "", "0-", "7-", "365-", "-", "+1-", "1-1-"}[rng.IntN(8)]
		text := fmt.Appendf(nil, "%s%02d:%02d:%02d", days, rng.IntN(30), rng.IntN(70), rng.IntN(70))
		if rng.IntN(4) == 0 {
			text[rng.IntN(len(text))] = "-+:._ x"[rng.IntN(7)]
		}
		got, ok := usualDuration(string(text))
		if !ok {
			continue
		}
		usual++
		want, err := parse.SpanIn(string(text), model.Second)
		if got != want || err != nil {
			t.Fatalf("%s is read as %v, want %v (%v)", text, got, want, err)
		}
	}
	if usual == 0 {
		t.Error("no duration was usual")
	}
}
