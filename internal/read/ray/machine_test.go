package ray

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/testkit"
)

func TestEverySampleTypeHasAPriceOrANote(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(testkit.Data(t, "samples", "ray"), "*.yaml"))
	if err != nil || len(paths) < 21 {
		t.Fatalf("got %d samples, %v", len(paths), err)
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if strings.Contains(path, "xgboost") { // a template, whose refusal TestRealFiles checks
			continue
		}
		doc := mustRead(t, string(text))
		notes := strings.Join(doc.Notes, "\n")
		for _, nt := range doc.Cluster.Types {
			isTPU := strings.Contains(notes, nt.Name+" is a TPU slice")
			explained := strings.Contains(notes, "pods have no price") ||
				isTPU && strings.Contains(notes, "Set nodes."+nt.Name+".price")
			if nt.Price == nil && !explained || nt.Price != nil && nt.Price.PerHour <= 0 {
				t.Errorf("%s: %s costs %v, with the notes:\n%s", path, nt.Name, nt.Price, notes)
			}
		}
	}
}

func TestAutoFillOfOtherFamilies(t *testing.T) {
	for _, c := range []struct {
		name, resource string
		has, declares  float64
	}{
		{"t2.xlarge", cpu, 4, 4}, {"c7g.16xlarge", cpu, 64, 64}, {"g4ad.8xlarge", gpu, 2, 2},
		{"inf2.24xlarge", neuronCores, 12, 12}, {"trn1.2xlarge", neuronType, 1, 1}, {"inf1.xlarge", neuronCores, 4, 0},
	} {
		workers := mustRead(t, strings.Replace(aws, "g4dn.xlarge", c.name, 1)).Cluster.Types[1]
		declares := declared(workers)[c.resource]
		workers.Declared = nil
		if has := declared(workers)[c.resource]; has != c.has || declares != c.declares {
			t.Errorf("%+v: has %v and declares %v", c, has, declares)
		}
	}
}
