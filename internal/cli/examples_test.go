package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/testkit"
)

// The guide's commands must work where it says, and give the answer that it describes.
func TestThePurchaseGuide(t *testing.T) {
	t.Chdir(filepath.Join(testkit.Root(), "examples", "purchase"))
	guide, err := os.ReadFile(filepath.Join(testkit.Root(), "docs", "purchase.md"))
	if err != nil {
		t.Fatal(err)
	}
	printed := ""
	for _, m := range regexp.MustCompile(`(?m)^rehearse (.*)$`).FindAllStringSubmatch(string(guide), -1) {
		line := strings.NewReplacer("'", "", "--out results", "--out "+t.TempDir()).Replace(m[1])
		printed += execute(t, "", strings.Fields(line)...)
	}
	for _, want := range []string{
		`\Ah100 did best`, `today matches the record`, `h100 .* \$216,000 +\$580,000`, `a100 .* \$220,000 +\$560,000`,
		`vision .* -\S+ min\n`, `language .* \+\S+ (min|h)\n`, `cheapest that meets the requirements is h100.count=\d`,
	} {
		if !regexp.MustCompile(want).MatchString(printed) {
			t.Errorf("nothing matches %s in\n%s", want, printed)
		}
	}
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
