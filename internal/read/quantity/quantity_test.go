package quantity

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/testkit"
)

func TestParse(t *testing.T) {
	for s, wantMilli := range map[string]int64{
		"4": 4000, " 500m ": 500, "500 m": 500, "100000u": 100, "2000000n": 2, "1e3": 1e6, "+.5": 500,
		"1.": 1000, "-0": 0, "1.1Ki": 1126400, "2k": 2e6, "2K": 2e6, "8M": 8e9, "8mb": 8e9, "8GB": 8e12,
		"1 GiB": 1000 << 30, "1gi": 1000 << 30, "7B": 7000, "1e3Ki": 1024e6, "1.5e3m": 1500,
		"1125899906842623999m": 1125899906842623999,
	} {
		if q, err := Parse(s); err != nil || q.MilliValue() != wantMilli {
			t.Errorf("%q: got %d thousandths, %v; want %d", s, q.MilliValue(), err, wantMilli)
		}
	}
	for _, s := range []string{
		"", ".", "m", "Gi", "-1", "1Gg", "1N", "0x10", "NaN", "2Pi", "1E", "1e99",
		"1e999999999", "1e-999999999", "1e4294967296", "0." + strings.Repeat("1", 1<<20),
	} {
		if q, err := Parse(s); !input.IsBad(err) {
			t.Errorf("%.20q: got %v, %v; want a refusal", s, &q, err)
		}
	}
}

func FuzzParseAgreesWithKubernetes(f *testing.F) {
	testkit.MinimiseBriefly(f)
	for _, s := range []string{"1.5Gi", "500m", "1e3", "8 GB", "1e3Ki"} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		got, err := Parse(s)
		if err != nil {
			return
		}
		if want, err := resource.ParseQuantity(s); got.Sign() < 0 || err == nil && !got.Equal(want) {
			t.Errorf("%q is %v, but %v to Kubernetes", s, &got, &want)
		}
	})
}
