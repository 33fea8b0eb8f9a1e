package rehearse_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

const outsideProgram = `package main

import (
	"context"
	"fmt"

	"github.com/rehearse/rehearse"
	_ "github.com/rehearse/rehearse/backend"
	_ "github.com/rehearse/rehearse/policy"
)

func main() {
	var result *rehearse.Result
	result, err := rehearse.New().Set("nodes.a.count", "1").Set("nodes.a.gpu", "8").Set("workload", "jobs.csv").Run(context.Background())
	if err != nil {
		panic(err)
	}
	fmt.Println(result.Jobs.Completed, "completed")
}
`

func TestImportFromAnotherModule(t *testing.T) {
	here, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	sums, err := os.ReadFile("go.sum")
	if err != nil {
		t.Fatal(err)
	}
	const module = "github.com/rehearse/rehearse"
	dir := t.TempDir()
	for name, text := range map[string]string{
		"go.mod":   fmt.Sprintf("module example.com/outside\ngo 1.26.0\nrequire %s v0.0.0\nreplace %[1]s => %q\n", module, here),
		"go.sum":   string(sums),
		"main.go":  outsideProgram,
		"jobs.csv": "submit,duration,gpus\n0,60,8\n0,60,8\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.CommandContext(t.Context(), "go", "run", "-mod=mod", ".")
	// All that it needs was downloaded to build this test.
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOPROXY=off", "GOWORK=off")
	if out, err := cmd.CombinedOutput(); err != nil || string(out) != "2 completed\n" {
		t.Fatalf("%v\n%s", err, out)
	}
}
