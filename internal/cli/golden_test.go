package cli

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rehearse/rehearse/internal/control/catalog"
	"github.com/rehearse/rehearse/internal/testkit"
)

var update = flag.Bool("update", false, "record the golden outputs again")

// each returns a command once for every name, which takes the place of its %s.
func each(names []string, command string) (commands []string) {
	for _, name := range names {
		commands = append(commands, fmt.Sprintf(command, name))
	}
	return commands
}

// goldenCommands lists, by the file that keeps their output, commands to run in
// testdata/golden/inputs. $EXAMPLES is the repository's examples folder.
func goldenCommands() map[string][]string {
	const (
		grows  = " --set nodes.a100.count=1 --set nodes.a100.max=6 --set nodes.t4.count=0 --set nodes.t4.max=8"
		faulty = " --set faults.failure_rate=0.1 --set faults.reclaim_rate=0.2 --set faults.checkpoint=10m"
		uneven = " --set speed.models=a100=1,t4=0.4 --set speed.spread=1.1-1.6 --set elasticflow.scaling=0.8"
		gap    = " --set calibration.recorded_wait=mean=20m,p95=90m --set calibration.replayed_wait=mean=12m,p95=1h"
		idle   = "run mixed.yaml --set tiresias.interval=1 --set preemption.cost=1 --set elasticflow.overheads=true" +
			" --set rp.timeout=1 --set hops.lambda=2 --set kubernetes.scoring=MostAllocated" +
			" --set kubernetes.gpu_weight=3 --set drr.rounds=2 --set slurm.bf_window=2d --set slurm.priority=basic" +
			" --set slurm.weight_age=1 --set slurm.preempt_mode=cancel --set slurm.max_jobs=500" +
			" --set nodes.t4.weight=1 --set nodes.t4.idle_timeout=1m --set rescheduler.moves=2 --set run.until=idle" +
			" --set autoscaler.interval=1s --set faults.retries=1 --policy %s"
	)
	policies, placements := catalog.All.Policies.Names(), catalog.All.Placements.Names()
	autoscalers := catalog.All.Autoscalers.Names()
	return map[string][]string{
		"policies":         each(policies, "run mixed.yaml --policy %s"),
		"policies-example": each(policies, "run $EXAMPLES/cluster/size.yaml --policy %s"),
		"policies-faults":  each(policies, "run mixed.yaml --policy %s"+grows+faulty+uneven),
		"placements":       each(placements, "run mixed.yaml --policy easy --placement %s"),
		"packing":          each(placements, "pack mixed.yaml --seeds 1-2 --set hops.lambda=2 --placement %s"),
		"autoscalers": append(
			each(autoscalers, "run $EXAMPLES/cluster/autoscaler.yaml --set nodes.a100.min=2 --autoscaler %s"),
			each(autoscalers, "run --cluster $EXAMPLES/cheapest/mixed-gpus.yaml"+
				" --workload $EXAMPLES/cheapest/pipeline.yaml --set run.until=idle --autoscaler %s")...),
		"karpenter": {
			"run $EXAMPLES/karpenter/scenario.yaml",
			"compare $EXAMPLES/karpenter/scenario.yaml --autoscaler karpenter,cheapest,ray-v2",
		},
		"doubt": {
			"compare $EXAMPLES/cluster/scheduler.yaml --policy fifo,easy,lookahead --seeds 1-3" + gap,
			"plan $EXAMPLES/cluster/size.yaml --policy fifo,easy --vary nodes.a100.count=4..24" +
				" --require wait_s.p95<=40m --require gpu_allocation>=10%" + gap,
		},
		"forecast": {
			"forecast limits/site.yaml --at 2026-12-25T17:12:00 --user games,mail" +
				" --try gpus=8,time=4m --try gpus=16,time=2m",
		},
		"calibrate": {"calibrate --cluster limits/slurm.conf --workload limits/sacct.txt.gz --set slurm.timings=2"},
		"slurm": {
			"run limits/site.yaml", "run preempt/site.yaml", "run outage/site.yaml",
			"run limits/site.yaml --policy recorded", "run outage/site.yaml --policy easy --set workload.from=5m",
			"run preempt/site.yaml --set workload.from=5m --placement best-fit",
			"compare limits/site.yaml --policy slurm,fifo --set slurm.exclusive=true",
		},
		"kubernetes": append(
			each([]string{"kubernetes", "fifo", "recorded"},
				"run --cluster pods.yaml --workload pods.yaml --policy %s"),
			"run --cluster pods.yaml --workload pods.yaml --set kubernetes.scoring=MostAllocated"),
		"idle-settings": each([]string{"fifo", "edf", "slurm", "kubernetes", "drr"}, idle),
		"readme": {
			"demo",
			"compare $EXAMPLES/cluster/scheduler.yaml --policy fifo,easy,lookahead --seeds 1-5",
			"plan $EXAMPLES/cluster/size.yaml --policy fifo,easy --vary nodes.a100.count=4..24 " +
				"--require wait_s.p95<=30m",
			"explain 700 $EXAMPLES/cluster/scheduler.yaml",
			"compare $EXAMPLES/cluster/autoscaler.yaml --autoscaler ray-v2,cheapest",
			"tune --simulate $EXAMPLES/pbt/experiment.yaml",
			"run $EXAMPLES/cluster/tuning.yaml",
		},
		"refusals": {
			"run mixed.yaml --policy fifp", "run mixed.yaml --placement slurm", "run mixed.yaml --autoscaler cheapst",
			"run mixed.yaml --set workload.lode=2", "run mixed.yaml --set hops.lambda=99",
			"run mixed.yaml --set nodes.a10.count=1", "run mixed.yaml --set nodes.t4.cuont=1",
			"run mixed.yaml --set nodes.t4=1", "run mixed.yaml --set trial.gpus=1",
			"run limits/site.yaml --set slurm.qos.nromal.max_jobs=1", "run limits/site.yaml --set slurm.qos.normal=1",
			"run limits/site.yaml --set slurm.qos.normal.max_job=1", "run --workload jobs.csv",
		},
	}
}

// TestGoldenOutputs compares every byte of text, and of JSON but for its layout.
// With -update it records them; a commit that does so says why they change.
func TestGoldenOutputs(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("recorded on amd64; other processors differ in the last digits")
	}
	t.Chdir("testdata/golden/inputs")
	for name, commands := range goldenCommands() {
		t.Run(name, func(t *testing.T) {
			var got strings.Builder
			for _, command := range commands {
				text, code := transcribe(t, command)
				fmt.Fprintf(&got, "$ rehearse %s\n%s", command, text)
				if code == exitOK {
					text, _ = transcribe(t, command+" --json")
					fmt.Fprintf(&got, "$ ... --json\n%s\n", aKeyALine(t, text))
				}
			}
			checkGolden(t, name, got.String())
		})
	}
	t.Run("settings", func(t *testing.T) { checkGolden(t, "settings", execute(t, "", "settings")) })
	t.Run("schema", func(t *testing.T) {
		checkGolden(t, "schema", aKeyALine(t, execute(t, "", "settings", "--schema")))
	})
}

// A sweep resumes only if its scenario has the fingerprint that it had.
func TestGoldenFingerprints(t *testing.T) {
	t.Chdir("testdata/golden/inputs")
	var got strings.Builder
	for _, line := range []string{
		"mixed.yaml", "mixed.yaml autoscaler=ray-v1 nodes.t4.max=9", "mixed.yaml autoscaler.name=ray-v1 nodes.*.max=9",
		"limits/site.yaml slurm.qos.normal.max_jobs=3", "outage/site.yaml",
		"mixed.yaml cluster=pods.yaml workload=pods.yaml",
		"$EXAMPLES/cluster/tuning.yaml tune.pbt.n_population=6 trial.model=synthetic",
	} {
		words := argsOf(line)
		var flags common
		for _, pair := range words[1:] {
			if err := (settingFlag{c: &flags}).Set(pair); err != nil {
				t.Fatal(err)
			}
		}
		s, err := flags.scenario(newRoot(), words[:1])
		if err != nil {
			t.Fatal(err)
		}
		sum, err := s.Fingerprint()
		if err != nil {
			t.Fatal(err)
		}
		fmt.Fprintln(&got, sum, line)
	}
	checkGolden(t, "fingerprints", got.String())
}

func argsOf(command string) []string {
	args := strings.Fields(command)
	for i, arg := range args {
		args[i] = strings.ReplaceAll(arg, "$EXAMPLES", filepath.Join(testkit.Root(), "examples"))
	}
	return args
}

func transcribe(t *testing.T, command string) (output string, code int) {
	var out bytes.Buffer
	code = Execute(t.Context(), argsOf(command), strings.NewReader(""), &out, &out)
	if code != exitOK {
		fmt.Fprintf(&out, "exit code %d\n", code)
	}
	return strings.ReplaceAll(out.String(), filepath.Join(testkit.Root(), "examples"), "$EXAMPLES"), code
}

var innerBreak = regexp.MustCompile(`\n( {4,}| {2}([\]}]))`)

// aKeyALine folds indented JSON so that each top-level key takes one line. A
// long line is cut short, and ends in a digest of the whole.
func aKeyALine(t *testing.T, text string) string {
	const maxLength = 600
	if !json.Valid([]byte(text)) {
		t.Fatalf("this is not JSON:\n%s", text)
	}
	lines := strings.Split(innerBreak.ReplaceAllString(text, "$2"), "\n")
	for i, line := range lines {
		if len(line) > maxLength {
			lines[i] = fmt.Sprintf("%.80s... %.8x", line, sha256.Sum256([]byte(line)))
		}
	}
	return strings.Join(lines, "\n")
}

func checkGolden(t *testing.T, name, got string) {
	path := filepath.Join("..", name+".txt")
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(strings.Split(string(want), "\n"), strings.Split(got, "\n")); diff != "" {
		t.Errorf("the output has changed (-recorded +now); if it should, run with -update:\n%s", diff)
	}
}
