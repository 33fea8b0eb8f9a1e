package read

import "testing"

func TestSinfoNumbersAreNotGuessed(t *testing.T) {
	const header = "NODELIST|PARTITION|CPUS|MEMORY|GRES|WEIGHT\n"
	wantErrors(t, Options{}, map[string]string{
		header + "n1|p||512000|gpu:8|1\n":       "no number of CPUs",
		header + "n1|p|64|512.000|gpu:8|1\n":    "decimals or thousands",
		header + "n1|p|1.000|512000|gpu:8|1\n":  "decimals or thousands",
		header + "n1|p|64|512000|gpu:8|1.000\n": "decimals or thousands",
		"NodeName=n1 RealMemory=512.000\n":      "decimals or thousands",
	})
	doc := mustRead(t, header+"n1|p|64.0|512000|gpu:8|1\n|empty|0|0|(null)|0\n", Options{})
	if got := doc.Cluster.Types[0].Resources.String(); got != "8 GPU, 64 CPU, 500 GiB" {
		t.Errorf("got %s", got)
	}
}
