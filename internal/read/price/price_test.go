package price

import (
	"testing"

	"github.com/rehearse/rehearse/internal/model"
)

func TestLookup(t *testing.T) {
	m, ok := Lookup("aws", "g4dn.xlarge")
	if !ok || m.CPUs != 4 || m.Memory != 16*model.GiB || m.GPUs != 1 || m.GPUModel != "T4" {
		t.Fatalf("got %+v", m)
	}
	p := m.Price(false)
	if p.PerHour != 0.526 || p.Source != "aws us-east-1 on-demand, 2026-07-20" || p.Estimated ||
		p.OtherMarket.PerHour != m.Price(true).PerHour {
		t.Errorf("got %v, and %v on the spot market", p, p.OtherMarket)
	}
	if !m.Price(true).Estimated {
		t.Error("an AWS spot price must be marked as estimated")
	}
	if m, _ := Lookup("azure", "standard_d2s_v3"); m.Price(true).Estimated {
		t.Error("an Azure spot price is listed, not estimated")
	}
	if m, ok := Lookup("aws", "p5e.48xlarge"); !ok || m.Price(false) != nil {
		t.Error("a machine with no known price must have none, not 0")
	}
}

func TestEveryPriceIsDatedAndPositive(t *testing.T) {
	for k, m := range machines() {
		for _, p := range []*model.Price{m.onDemand, m.spot} {
			if p != nil && (p.PerHour <= 0 || p.Source[len(p.Source)-1] == ' ') {
				t.Errorf("%v: %+v", k, *p)
			}
		}
	}
}

func TestNoTwoCloudsShareAName(t *testing.T) {
	for k, m := range machines() {
		if Find(k.name) != m {
			t.Errorf("%v is not what Find gives for its name", k)
		}
	}
}

func TestCommonFamiliesAreListed(t *testing.T) {
	for name, want := range map[string]struct {
		cpus  int
		price model.Dollars
	}{
		"t2.xlarge": {4, 0.1856}, "t3.medium": {2, 0.0416}, "c7g.16xlarge": {64, 2.32}, "m5a.large": {2, 0.086},
		"r6i.large": {2, 0.126}, "inf2.xlarge": {4, 0.7582}, "trn1.32xlarge": {128, 21.5}, "g5g.xlarge": {4, 0.42},
		"n2d-standard-32": {32, 1.3519}, "Standard_D4s_v5": {4, 0.192},
	} {
		m := Find(name)
		if p := m.Price(false); m.CPUs != want.cpus || p == nil || p.PerHour != want.price {
			t.Errorf("%s has %d CPUs at %v, want %v", name, m.CPUs, p, want)
		}
	}
}

func TestEveryAWSTypeHasASize(t *testing.T) {
	all := All("aws")
	if len(all) < 1000 {
		t.Errorf("only %d types", len(all))
	}
	for _, m := range all {
		if m.CPUs == 0 || m.Memory == 0 || m.Arch == "" || (m.GPUs > 0) != (m.GPUModel != "") {
			t.Errorf("%+v", m)
		}
	}
}

func TestMinimumFollowsTheCloud(t *testing.T) {
	for name, want := range map[string]model.Time{
		"m5.large": model.Minute, "n1-standard-2": model.Minute, "Standard_D2s_v3": 0,
	} {
		if p := Find(name).Price(true); p.Minimum != want || p.OtherMarket.Minimum != want {
			t.Errorf("%s: got %v, want %v", name, p.Minimum, want)
		}
	}
}
