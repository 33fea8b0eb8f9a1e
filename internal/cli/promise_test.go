package cli

import (
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/rehearse/rehearse/internal/control/scale/situation"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/native"
	"github.com/rehearse/rehearse/internal/report"
	"github.com/rehearse/rehearse/internal/report/export"
	"github.com/rehearse/rehearse/internal/study"
	"github.com/rehearse/rehearse/internal/study/calibrate"
	"github.com/rehearse/rehearse/internal/study/scenario"
	"github.com/rehearse/rehearse/internal/testkit"
	"github.com/rehearse/rehearse/policy"
)

var promise = flag.Bool("promise", false, "add new names to testdata/promised.txt")

// TestPromisedNamesStay fails if a name that programs may use has gone, or if a
// new one is not yet listed. Lines are never removed from the list.
func TestPromisedNamesStay(t *testing.T) {
	const path = "testdata/promised.txt"
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	promised := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	var present names
	present.addCommand(newRoot())
	present.addSettings()
	present.addDocuments()
	for _, pkg := range []string{".", "policy", "backend"} {
		present.addPackage(t, pkg)
	}
	for _, name := range promised {
		if !slices.Contains(present, name) {
			t.Errorf("this was promised and has gone: %s", name)
		}
	}
	for _, name := range present {
		if slices.Contains(promised, name) {
			continue
		}
		promised = append(promised, name)
		if !*promise {
			t.Errorf("this is new; run with -promise if it is to stay for good: %s", name)
		}
	}
	slices.Sort(promised)
	if *promise {
		if err := os.WriteFile(path, []byte(strings.Join(promised, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

type names []string

func (n *names) add(prefix string, each ...string) {
	for _, name := range each {
		*n = append(*n, prefix+name)
	}
}

func (n *names) addCommand(cmd *cobra.Command) {
	n.add("command ", cmd.CommandPath())
	cmd.Flags().VisitAll(func(f *pflag.Flag) { n.add("command ", cmd.CommandPath()+" --"+f.Name) })
	for _, sub := range cmd.Commands() {
		n.addCommand(sub)
	}
}

func (n *names) addSettings() {
	for _, k := range scenario.Defaults().Keys() {
		n.add("setting ", k.Name, k.ShortName())
		n.add("setting "+k.ShortName()+"=", k.Choices...)
	}
	for _, family := range scenario.Defaults().Families() {
		for _, k := range family.Keys {
			n.add("setting "+family.Prefix+".*.", k.Name)
		}
	}
	n.add("setting nodes.*.", native.NodeFields...)
}

func (n *names) addDocuments() {
	for name, document := range map[string]reflect.Type{
		"run":       reflect.TypeFor[result.Result](),
		"compare":   reflect.TypeFor[study.Comparison](),
		"shard":     reflect.TypeFor[study.Part](),
		"pack":      reflect.TypeFor[study.Packing](),
		"plan":      reflect.TypeFor[study.Answer](),
		"forecast":  reflect.TypeFor[study.Forecast](),
		"calibrate": reflect.TypeFor[calibrate.Calibration](),
		"explain":   reflect.TypeFor[result.Story](),
		"inspect":   reflect.TypeFor[result.Inspection](),
		"tune":      reflect.TypeFor[report.Tuning](),
		"train":     reflect.TypeFor[report.Training](),
		"autoscale": reflect.TypeFor[situation.Answer](),
		"turn":      reflect.TypeFor[policy.Turn](),
		"reply":     reflect.TypeFor[policy.Reply](),
	} {
		n.addKeys("json "+name+" ", "json", document)
	}
	for name, row := range map[string]reflect.Type{
		"jobs": reflect.TypeFor[report.JobRow](), "timeseries": reflect.TypeFor[export.StepRow](),
		"autoscaler": reflect.TypeFor[export.ScalingRow](), "trials": reflect.TypeFor[export.TrialRow](),
	} {
		n.addKeys("table "+name+" ", "parquet", row)
	}
	for cause := range model.NumCauses {
		n.add("json cause ", cause.Key())
	}
}

// addKeys lists a struct's tagged fields, but not those of a result within it.
func (n *names) addKeys(prefix, tag string, t reflect.Type) {
	for f := range t.Fields() {
		inner := f.Type
		for slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Slice, reflect.Map}, inner.Kind()) {
			inner = inner.Elem()
		}
		key, _, _ := strings.Cut(f.Tag.Get(tag), ",")
		switch {
		case key == "" && f.Anonymous:
			n.addKeys(prefix, tag, inner)
		case key != "" && key != "-":
			n.add(prefix, key)
			if inner.Kind() == reflect.Struct && inner != reflect.TypeFor[result.Result]() {
				n.addKeys(prefix+key+".", tag, inner)
			}
		}
	}
}

// addPackage lists what a public package exports, with its types.
func (n *names) addPackage(t *testing.T, dir string) {
	paths, err := filepath.Glob(filepath.Join(testkit.Root(), dir, "*.go"))
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range slices.DeleteFunc(paths, func(p string) bool { return strings.HasSuffix(p, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		ast.FileExports(file)
		prefix, owner := "go "+file.Name.Name+" ", ""
		ast.Inspect(file, func(node ast.Node) bool {
			switch d := node.(type) {
			case *ast.FuncDecl:
				owner = ""
				if d.Recv != nil {
					owner = strings.TrimPrefix(types.ExprString(d.Recv.List[0].Type), "*") + "."
				}
				if owner == "" || ast.IsExported(owner) {
					n.add(prefix, owner+d.Name.Name+" "+types.ExprString(d.Type))
				}
				return false
			case *ast.TypeSpec:
				n.add(prefix, d.Name.Name)
				owner = d.Name.Name + "."
			case *ast.Field:
				for _, name := range d.Names {
					n.add(prefix, owner+name.Name+" "+types.ExprString(d.Type))
				}
				return false
			case *ast.ValueSpec:
				n.add(prefix, d.Names[0].Name)
				return false
			}
			return true
		})
	}
}
