package heap

import (
	"math"
	"testing"
)

func TestFloatKeysKeepTheOrder(t *testing.T) {
	const tiny = math.SmallestNonzeroFloat64
	rising := []float64{math.Inf(-1), -math.MaxFloat64, -1.5, -1, -tiny, 0, tiny, 1, 1.5, math.MaxFloat64, math.Inf(1)}
	for i, f := range rising[1:] {
		if FloatKey(rising[i]) >= FloatKey(f) {
			t.Errorf("the key of %v is not below that of %v", rising[i], f)
		}
	}
	for _, f := range []float64{0, math.Copysign(0, -1), math.NaN()} {
		if key := FloatKey(f); key != 0 {
			t.Errorf("the key of %v is %d, want 0", f, key)
		}
	}
}
