package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/testkit"
)

// followGuide runs a guide's commands, but for recordings, and wants each pattern in what they print.
// paths has pairs of a word in the guide and what to put in its place.
func followGuide(t *testing.T, page string, paths []string, patterns ...string) {
	t.Helper()
	guide, err := os.ReadFile(filepath.Join(testkit.Root(), "docs", page))
	if err != nil {
		t.Fatal(err)
	}
	text := strings.NewReplacer(append(paths, "'", "", "\\\n", "")...).Replace(string(guide))
	printed := ""
	for _, m := range regexp.MustCompile(`(?m)^rehearse (.*)$`).FindAllStringSubmatch(text, -1) {
		if args := strings.Fields(m[1]); args[0] != "record" && !strings.Contains(m[1], "dump.json") {
			printed += execute(t, "", args...)
		}
	}
	for _, want := range patterns {
		if !regexp.MustCompile(want).MatchString(printed) {
			t.Errorf("nothing matches %s in\n%s", want, printed)
		}
	}
}

func TestThePurchaseGuide(t *testing.T) {
	t.Chdir(filepath.Join(testkit.Root(), "examples", "purchase"))
	followGuide(t, "purchase.md", []string{"--out results", "--out " + t.TempDir()},
		`\Ah100 did best`, `today matches the record`, `h100 .* \$216,000 +\$580,000`, `a100 .* \$220,000 +\$560,000`,
		`vision .* -\S+ min\n`, `language .* \+\S+ (min|h)\n`, `cheapest that meets the requirements is h100.count=\d`)
}

func TestTheKubernetesGuide(t *testing.T) {
	const history = "../study/scenario/testdata/kueue/timed/none/history.jsonl.gz"
	followGuide(t, "kubernetes.md", []string{"history.jsonl", history, "--out borrowing", "--out " + t.TempDir()},
		`200 jobs: 200 completed`, `mean wait by ClusterQueue`, `interns +72 .* same +-\S+ s +-\S+ s\n`,
		`cohortName: org`, `reclaimWithinCohort: Any`, `MostAllocated`)
}

// Every command that the README or an example gives for examples/cluster must work.
func TestDocumentedCommandsRun(t *testing.T) {
	t.Chdir(testkit.Root())
	files, err := filepath.Glob("examples/cluster/*.yaml")
	if err != nil {
		t.Fatal(err)
	}
	command, ran := regexp.MustCompile(`(?m)^(?:# +)?rehearse (.*examples/cluster/.*)$`), map[string]bool{}
	for _, file := range append(files, "README.md") {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, m := range command.FindAllStringSubmatch(string(text), -1) {
			args := strings.Fields(strings.ReplaceAll(m[1], "'", ""))
			ran[args[0]] = true
			if execute(t, "", args...) == "" {
				t.Errorf("%s: `rehearse %s` printed nothing", file, m[1])
			}
		}
	}
	for _, name := range []string{"compare", "explain", "pack", "plan"} {
		if !ran[name] {
			t.Errorf("no example uses %s", name)
		}
	}
}
