package cli

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rehearse/rehearse/internal/report"
)

// argsKey finds the command line in a context, as it was typed. Cobra does not keep it.
type argsKey struct{}

// programKey finds in a context what a shell must call this program, if not "rehearse".
type programKey struct{}

// programName returns the path of this program, or "" if PATH has it as rehearse.
func programName() string {
	self, selfErr := os.Executable()
	found, foundErr := exec.LookPath("rehearse")
	if selfErr != nil || foundErr == nil && isSameFile(self, found) {
		return ""
	}
	if strings.Contains(self, string(filepath.Separator)+"go-build") { // go run may not keep it
		return ""
	}
	return self
}

func isSameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return cmp.Or(firstErr, secondErr) == nil && os.SameFile(first, second)
}

// newFolder is the --out of a repeated command. A fixed name might be that of
// another result, of saved runs that would be resumed, or of the command's own input.
const newFolder = `--out "$(mktemp -d)"`

// commandLine returns what a POSIX shell, in any folder, needs to write the same summary
// again. copies says where the input that came from stdin ("-") and from pipes is kept.
func commandLine(cmd *cobra.Command, copies map[string]string) string {
	program, _ := cmd.Context().Value(programKey{}).(string)
	own, trial := repeatedArgs(cmd)
	for i := range own {
		own[i] = withCopies(own[i], copies)
	}
	own = slices.Insert(own, 0, cmp.Or(program, "rehearse"))
	line := report.Command(own) + " " + newFolder
	if len(trial) > 0 {
		line += " " + report.Command(trial)
	}
	if stdin := copies["-"]; stdin != "" {
		line += " < " + report.Command([]string{stdin})
	}
	// Trials run, and keep their state, in the working folder.
	needsFolder := cmd.Name() == "tune" || slices.ContainsFunc(own[1:], namesRelativePath)
	if dir, err := os.Getwd(); err == nil && needsFolder {
		line = report.Command([]string{"cd", dir}) + " && " + line
	}
	return line
}

// repeatedArgs returns the arguments before a "--", and those from it on. It drops the flags that only
// say where results go, and --shard, since a page is of all runs. --at gets the instant that "now" was.
func repeatedArgs(cmd *cobra.Command) (own, rest []string) {
	rest, _ = cmd.Context().Value(argsKey{}).([]string)
	for len(rest) > 0 && rest[0] != "--" {
		name, _, joined := strings.Cut(rest[0], "=")
		flag, words := cmd.Flags().Lookup(strings.TrimPrefix(name, "--")), 1
		if strings.HasPrefix(name, "--") && flag != nil && flag.NoOptDefVal == "" && !joined {
			words = min(2, len(rest))
		}
		switch name {
		case "--out", "--json", "--shard":
		case "--at":
			own = append(own, name, flag.Value.String())
		default:
			own = append(own, rest[:words]...)
		}
		rest = rest[words:]
	}
	return own, rest
}

// pathInArg matches what may be a path in an argument such as --set=workload.add=a.txt,b.txt.
var pathInArg = regexp.MustCompile(`[^=,]+`)

// withCopies replaces the paths of pipes.
func withCopies(arg string, copies map[string]string) string {
	return pathInArg.ReplaceAllStringFunc(arg, func(path string) string {
		if path == "-" {
			return path
		}
		return cmp.Or(copies[path], path)
	})
}

// namesRelativePath errs towards yes, as for a policy that has a file's name.
func namesRelativePath(arg string) bool {
	paths := pathInArg.FindAllString(arg, -1)
	for rest, more := arg, true; more; _, rest, more = strings.Cut(rest, "=") {
		paths = append(paths, rest) // a name may hold those signs itself
	}
	return slices.ContainsFunc(paths, func(path string) bool {
		path = strings.Trim(path, ` "'[]`)
		_, err := os.Stat(path)
		return err == nil && !filepath.IsAbs(path)
	})
}
