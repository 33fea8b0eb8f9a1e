package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/testkit"
)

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
