package read

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/model"
)

func hasNote(doc *model.Document, phrase string) bool {
	return slices.ContainsFunc(doc.Notes, func(note string) bool { return strings.Contains(note, phrase) })
}

// records describes each job and node, whatever the others are.
func records(doc *model.Document) (all []string) {
	if doc.Workload != nil {
		for _, j := range doc.Workload.Jobs {
			all = append(all, fmt.Sprint(j.ID, j.Submit, j.Duration, j.Request))
		}
	}
	if doc.Cluster != nil {
		for _, nt := range doc.Cluster.Types {
			for _, m := range nt.Members {
				all = append(all, fmt.Sprint(m.Name, nt.Resources, nt.Weight, nt.Queues))
			}
		}
	}
	return all
}

func listedNode(name, between string) string {
	return strings.Join([]string{
		"NodeName=" + name + " CoresPerSocket=16", "CPUAlloc=0 CPUTot=32", "Gres=gpu:a100:16",
		"RealMemory=512000 Sockets=2",
		"State=IDLE Weight=10", "Partitions=gpu", "CfgTRES=cpu=32", "Reason=wrong RealMemory=1\n",
	}, between)
}

// Wherever an export is cut after its first record, it is refused or has only
// whole records. If it cannot be told from one with no last line end, it is noted.
func TestEveryCutOfAnExport(t *testing.T) {
	const node = "- apiVersion: v1\n  kind: Node\n  metadata: {name: %s}\n  status:\n    allocatable:\n" +
		"      cpu: 32\n      nvidia.com/gpu: 16\n"
	for name, c := range map[string]struct {
		first, rest string
		provable    bool
	}{
		"sacct -P": {"JobID|Submit|Start|End|NCPUS\n1|10000|10000|10001|16\n", "2|10000|10000|10001|16\n", false},
		"sacct -p": {"JobID|Submit|Start|End|NCPUS|\n1|10000|10000|10001|16|\n", "2|10000|10000|10001|16|\n", true},
		"sacct": {
			"JobID Submit  Start    End NCPUS \n----- ------ ------ ------ ----- \n1      10000  10000  10001    16 \n",
			"2      10000  10000  10001    16 \n", true,
		},
		"sinfo":       {"NODELIST CPUS GRES\na 32 gpu:16\n", "b 32 gpu:16\n", false},
		"scontrol":    {listedNode("a", "\n   "), "\n" + listedNode("b", "\n   "), true},
		"scontrol -o": {listedNode("a", " "), listedNode("b", " "), true},

		"kubectl": {"apiVersion: v1\nitems:\n" + fmt.Sprintf(node, "a"), fmt.Sprintf(node, "b") + "kind: List\n", true},
	} {
		text := c.first + c.rest
		whole := mustRead(t, text, Options{})
		got := records(mustRead(t, strings.TrimSuffix(text, "\n"), Options{}))
		if len(got) != 2 || !slices.Equal(got, records(whole)) || hasNote(whole, "line end") {
			t.Errorf("%s: with no last line end, got %q", name, got)
		}
		for end := len(c.first); end < len(text); end++ {
			doc, err := fromText(text[:end], Options{})
			if err != nil || !c.provable && hasNote(doc, "no line end") {
				continue
			}
			if got := records(doc); !slices.Equal(got, records(whole)[:len(got)]) {
				t.Errorf("%s: got %q from %q", name, got, text[:end])
			}
		}
	}
}

func TestListingsCutShort(t *testing.T) {
	const partition = "PartitionName=p AllocNodes=ALL Nodes=a PriorityTier=5 TotalCPUs=32\n"
	const reservation = "ReservationName=r StartTime=1 EndTime=2\n   Nodes=a NodeCnt=1\n"
	wantErrors(t, Options{}, map[string]string{
		listedNode("a", " ") +
			"NodeName=b CPUTot=3\n": "stdin:2: NodeName: the last entry has no Gres, so the listing was cut short",
		partition + "PartitionName=q AllocNodes=ALL Nodes=a\n":    "has no TotalCPUs",
		reservation + "ReservationName=s StartTime=1 EndTime=2\n": "has no Nodes",
		"ClusterName=c\nNodeName=":                                "stdin:2: NodeName: the name is missing",
		"apiVersion: v1\nitems: []\n---\napiVersion: v1\nitems: []\n" +
			"kind: List": "stdin:2: items: the list has no `kind`",
		"jobs:\n- duration: 5\n- ":      "stdin:3: jobs[1]: the entry is empty",
		"jobs:\n- gpus: 1\n  duration:": "stdin:3: jobs[0].duration: the value is empty",
	})
	// A what-if that was typed under a listing is no cut.
	got := records(mustRead(t, listedNode("a", " ")+partition+"NodeName=b CPUs=4\nPartitionName=q Nodes=b\n",
		Options{}))
	want := records(mustRead(t, "NodeName=b CPUs=4\nPartitionName=q Nodes=b\n", Options{}))
	if !reflect.DeepEqual(got[1:], want) {
		t.Errorf("got %q", got)
	}
	if doc := mustRead(t, "NodeName=b CPUs=4", Options{}); hasNote(doc, "line end") {
		t.Errorf("slurm.conf is typed by hand, but got %q", doc.Notes)
	}
}
