package rehearse_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// The program is built as a module of its own, so it sees only what a user's would.
func TestAProgramOfTheFirstReleasePrintsTheSame(t *testing.T) {
	const module = "github.com/rehearse/rehearse"
	here, err := os.Getwd()
	check(t, err)
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS("testdata/release")))
	// With every requirement listed, Go needs only the modules that it downloaded to build this test.
	for _, name := range []string{"go.mod", "go.sum"} {
		text, err := os.ReadFile(name)
		check(t, err)
		check(t, os.WriteFile(filepath.Join(dir, name), text, 0o666))
	}
	goCommand(t, dir, "mod", "edit", "-module=example.com/outside", "-require="+module+"@v0.0.0",
		"-replace="+module+"="+here)
	got := goCommand(t, dir, "run", ".")

	if runtime.GOARCH != "amd64" {
		t.Skip("it builds and runs; its output was recorded on amd64, and other processors differ in the last digits")
	}
	want, err := os.ReadFile("testdata/release/output.txt")
	check(t, err)
	if diff := cmp.Diff(strings.Split(string(want), "\n"), strings.Split(got, "\n")); diff != "" {
		t.Errorf("the output has changed (-release +got):\n%s", diff)
	}
}

// These are half of a cold build of the whole program.
func TestTheDemoAndTheLibraryLeaveOutTheHeavyModules(t *testing.T) {
	packages := strings.Fields(goCommand(t, ".", "list", "-deps", ".", "./cmd/demo"))
	for _, heavy := range []string{"net/http", "google.golang.org/grpc", "github.com/parquet-go/parquet-go"} {
		if slices.Contains(packages, heavy) {
			t.Errorf("%s is among their dependencies", heavy)
		}
	}
}

// goCommand runs the go command in dir, off the network, and returns its standard output.
func goCommand(t *testing.T, dir string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "GOPROXY=off", "GOWORK=off")
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("go %v: %v\n%s", args, err, &stderr)
	}
	return string(out)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
