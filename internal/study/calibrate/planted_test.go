package calibrate

import (
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/study/scenario"
	"github.com/rehearse/rehearse/internal/testkit"
	"github.com/rehearse/rehearse/internal/testkit/site"
)

var seeds = flag.Uint64("seeds", 1, "how many sites each rule is planted in; more than 1 adds the slow cases")

var (
	userCap  = []string{"site.cap.true.gpus=12"}
	jobCap   = []string{"site.cap.true.jobs=8", "site.cap.true.per=account"}
	calendar = []string{"site.calendar.true.closed=mon-fri 08:00-18:00", "site.calendar.true.time_over=4h"}
	stop     = []string{"site.outage.stop.from=3d", "site.outage.stop.to=4d6h"}
	rack     = []string{"site.outage.rack.from=8d", "site.outage.rack.to=12d", "site.outage.rack.nodes=h100-[0-3]"}
	absence  = []string{"site.outage.true.nodes=a100-[0-4]"}
	delay    = []string{"site.start_delay=20m"}
)

func TestPlantedRulesAreFoundInTheLogAlone(t *testing.T) {
	testkit.SkipUnderRace(t)
	type planting struct {
		name, policy string
		rules, kinds []string
	}
	cases := []planting{
		{"none", "easy", nil, nil},
		{"none under fifo", "fifo", nil, nil},
		{"none under another placement", "easy", []string{"placement=spread"}, nil},
		{"a cap on GPUs", "easy", userCap, []string{"cap"}},
		{"a cap on jobs", "fifo", jobCap, []string{"cap"}},
		{"outages", "easy", slices.Concat(stop, rack), []string{"outage"}},
		{"absent nodes", "easy", absence, []string{"outage"}},
		{"a calendar", "easy", calendar, []string{"calendar"}},
		{"a delay", "easy", delay, []string{"start_delay"}},
		{"a cap and a calendar", "easy", slices.Concat(userCap, calendar), []string{"calendar", "cap"}},
	}
	if *seeds > 1 {
		cases = append(cases, []planting{
			{"none under fair share", "slurm", []string{"slurm.weight_fairshare=5000", "slurm.weight_age=3000"}, nil},
			{"a cap and a stop", "easy", slices.Concat(userCap, stop), []string{"cap", "outage"}},
		}...)
	}
	for _, c := range cases {
		for seed := range *seeds {
			t.Run(fmt.Sprint(c.name, "/", seed), func(t *testing.T) {
				truth, shown := plant(t, seed, append([]string{"policy=" + c.policy}, c.rules...))
				found, calibrated := calibrate(t, shown)
				now := meanWait(t, calibrated)/meanWait(t, truth) - 1
				larger := meanWait(t, withAQuarterMore(t, calibrated))/meanWait(t, withAQuarterMore(t, truth)) - 1
				t.Logf("%+.1f%% as it was | %+.1f%% with a quarter more nodes | %d replays",
					100*now, 100*larger, found.Replays)
				if math.Abs(now) > 0.1 || math.Abs(larger) > 0.2 || !slices.Equal(kindsOfRule(found), c.kinds) {
					t.Errorf("want 10%%, 20%% and rules of the kinds %v; got\n%s", c.kinds, said(found))
				}
			})
		}
	}
}

// plant returns a made-up site with some settings, and one that has only its nodes and its log.
func plant(t *testing.T, seed uint64, settings []string) (truth, shown *scenario.Scenario) {
	t.Helper()
	dir := t.TempDir()
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	check(site.New(site.Size{Nodes: 32, Jobs: 5000, Users: 20, Load: 0.6, ArrayShare: 0.02, Seed: seed}).Write(dir))
	cluster := with(scenario.New(nil), "cluster="+filepath.Join(dir, "cluster.yaml"))
	jobs, log := filepath.Join(dir, "jobs.csv"), filepath.Join(dir, "log.csv")
	truth = with(with(cluster, "workload="+jobs), settings...)
	table, err := os.ReadFile(jobs)
	check(err)
	rows := strings.Fields(string(table))
	rows[0] += ",start,end"
	for i, rec := range play(t, truth).Detail.Records {
		rows[i+1] += fmt.Sprintf(",%.0f,%.0f", rec.Start.Seconds(), rec.End.Seconds())
	}
	check(os.WriteFile(log, []byte(strings.Join(rows, "\n")+"\n"), 0o600))
	return truth, with(cluster, "workload="+log)
}

// calibrate also returns the scenario that was written, as read from its file.
func calibrate(t *testing.T, s *scenario.Scenario) (*Calibration, *scenario.Scenario) {
	t.Helper()
	found, err := Run(t.Context(), s, func(_, _ int) {})
	if err != nil {
		t.Fatal(err)
	}
	if found.Replays > 100 {
		t.Errorf("%d replays, want at most 100", found.Replays)
	}
	path := filepath.Join(t.TempDir(), "scenario.yaml")
	if err := os.WriteFile(path, found.Scenario, 0o600); err != nil {
		t.Fatal(err)
	}
	calibrated, err := scenario.New(nil).WithFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return found, calibrated
}

func with(s *scenario.Scenario, settings ...string) *scenario.Scenario {
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		s = s.With(model.Setting{Key: key, Value: value})
	}
	return s
}

func play(t *testing.T, s *scenario.Scenario) *result.Result {
	t.Helper()
	res, err := s.Simulate(t.Context(), scenario.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return res
}

func meanWait(t *testing.T, s *scenario.Scenario) float64 {
	t.Helper()
	return play(t, s).Wait.Mean
}

func kindsOfRule(c *Calibration) (kinds []string) {
	for _, f := range c.Findings {
		if f.Kind != "setting" {
			kinds = append(kinds, f.Kind)
		}
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

func said(c *Calibration) string {
	var lines []string
	for _, f := range c.Findings {
		lines = append(lines, f.Says)
	}
	return strings.Join(lines, "\n")
}
