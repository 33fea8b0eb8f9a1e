package katib

import (
	"os"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/tuning/tune"
)

func TestTheDeployedConfigListsEveryAlgorithm(t *testing.T) {
	config, err := os.ReadFile("../../../deploy/katib/katib-config.yaml")
	check(t, err)
	for _, name := range tune.Algorithms() {
		if !strings.Contains(string(config), "- algorithmName: "+name+"\n") {
			t.Errorf("katib-config.yaml has no entry for %s", name)
		}
	}
}
