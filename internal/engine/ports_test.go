package engine

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestTheCompilerKeepsEachStageToItsPort(t *testing.T) {
	source, err := os.ReadFile("testdata/forbidden/forbidden.go")
	if err != nil {
		t.Fatal(err)
	}
	output, _ := exec.Command("go", "build", "-gcflags=-e", "./testdata/forbidden").CombinedOutput()
	for i, line := range strings.Split(string(source), "\n") {
		refused := strings.Contains(string(output), fmt.Sprintf("forbidden.go:%d:", i+1))
		if want := strings.HasSuffix(line, "// refused"); refused != want {
			t.Errorf("line %d, %q: refused is %v, want %v", i+1, line, refused, want)
		}
	}
	if t.Failed() {
		t.Logf("the compiler said:\n%s", output)
	}
}
