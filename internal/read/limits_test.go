package read

import "testing"

// Each of these rows is within the limits, and a few hundred would exhaust memory.
func TestSlurmRangesAreLimitedOverTheWholeFile(t *testing.T) {
	const sacct = "JobID|Submit|Start|End|ReqTRES|NodeList\n"
	wantErrors(t, Options{}, map[string]string{
		sacct + "1_[1-2]|10000|10000|10001|cpu=1|a\n" +
			"2_[1-999999]|10000|10000|10001|cpu=1|a\n": `stdin:3: rows such as "2_[1-999999]" ` +
			"stand for more jobs than the limit",
		sacct + "1|10000|10000|10001|cpu=1|a[1-2]\n" +
			"2|10000|10000|10001|cpu=1|b[1-999999]\n": "stdin:3: more nodes than the limit",
		"NodeName=n\nPartitionName=p Nodes=a[1-2]\n" +
			"PartitionName=q Nodes=b[1-999999]\n": "more undefined nodes than the limit",
	})
}
