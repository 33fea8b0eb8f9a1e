package assemble

import (
	"testing"

	"github.com/rehearse/rehearse/internal/model"
)

func TestPoissonArrivalsArePythons(t *testing.T) {
	next := poisson(42, model.Minute)
	for i, want := range []model.Time{0, 61, 62, 82, 97, 177, 244, 378, 384, 416} {
		if got := next() / model.Second; got != want {
			t.Fatalf("arrival %d is at second %d, want %d", i, got, want)
		}
	}
}
