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
