package plural

import "testing"

func TestANounAgreesWithItsCount(t *testing.T) {
	for _, c := range [][2]string{
		{Of(0, "job"), "0 jobs"}, {Of(1, "retry"), "1 retry"}, {Of(2, "retry"), "2 retries"}, {Of(2, "day"), "2 days"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
}
