// Package raystate reads what a Ray cluster ran: recordings of `rehearse record ray`, the output of `ray list`,
// replies of the state API, and both kinds of exported events. Each adds what it knows to one set of tasks, actors,
// placement groups and nodes, which then become a workload and a cluster. docs/reference/ray.md has the rules.
package raystate

import (
	"regexp"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/collect"
	"github.com/rehearse/rehearse/internal/read/source"
	"github.com/rehearse/rehearse/internal/read/table"
)

// nothingListed is what `ray list` prints in place of an empty list.
const nothingListed = "No resource in the cluster"

var (
	opening   = regexp.MustCompile(`\A(?:\s*(?:#.*\n|` + nothingListed + `))*\s*([\[{-]|\z)`)
	textTable = regexp.MustCompile(`\A\s*=+ List: `)
	ownMark   = regexp.MustCompile(`"rehearse"\s*:\s*"ray-history"|"(source_type|event_?[tT]ype)"\s*:\s*"` +
		`(EXPORT_[A-Z_]+|[A-Z_]+_(DEFINITION|LIFECYCLE|PROFILE)_EVENT)"`)

	// telltales are keys that only Ray's rows have together.
	telltales = [][2]string{
		{"task_id", "attempt_number"}, {"actor_id", "class_name"}, {"placement_group_id", "creator_job_id"},
		{"node_id", "resources_total"}, {"num_after_truncation", "num_filtered"},
	}
)

// Match reports whether a file starts like one of Ray's exports, be it one that cannot be replayed.
func Match(head string) bool {
	head = head[:min(len(head), 256<<10)]
	start := opening.FindStringSubmatch(head)
	switch {
	case start == nil:
		return textTable.MatchString(head)
	case start[1] == "":
		return strings.HasPrefix(strings.TrimSpace(head), nothingListed)
	}
	for _, keys := range telltales {
		if hasKey(head, keys[0]) && hasKey(head, keys[1]) {
			return true
		}
	}
	mayBeMarked := strings.Contains(head, "_EVENT") || strings.Contains(head, "EXPORT_") ||
		strings.Contains(head, "ray-history")
	return isTimeline(head) || mayBeMarked && ownMark.MatchString(head)
}

// hasKey does not take a key in JSON that is quoted inside a string, such as a pod's annotation.
func hasKey(head, key string) bool {
	return strings.Contains(head, `"`+key+`":`) || strings.Contains(head, "  "+key+":") ||
		strings.Contains(head, "- "+key+":")
}

func isTimeline(head string) bool {
	return hasKey(head, "ph") && hasKey(head, "cat") && hasKey(head, "cname")
}

// Exports gathers the files of one cluster. They may overlap, and come in any order.
type Exports struct {
	opts table.Options
	file string // the first, for messages
	jobs collect.Jobs

	attempts map[attemptKey]*attempt
	actors   map[id]*actor
	groups   map[id]*group
	nodes    map[id]*node

	// opened is when a recorder had first listed everything, and until the last instant that any file tells of.
	opened, until model.Time
	gaps          []model.Period
	totals        map[kind]int // the most that Ray said there had been
	listed        map[kind]int // the rows of the `ray list` being read
	localDates    bool         // some times were text with no zone
}

// NewExports returns an empty set.
func NewExports(opts table.Options) *Exports {
	return &Exports{
		opts: opts, jobs: collect.Jobs{Scheduler: "Ray"},
		attempts: map[attemptKey]*attempt{}, actors: map[id]*actor{}, groups: map[id]*group{}, nodes: map[id]*node{},
		totals: map[kind]int{}, listed: map[kind]int{},
	}
}

// Read adds a file that Match has accepted.
func (e *Exports) Read(f *source.File) error {
	if e.file == "" {
		e.file = f.Name
	}
	head := f.Head()
	switch {
	case textTable.MatchString(head):
		return input.Errorf("this is the table of `ray list`, which has no times or resources").At(f.Name, 0).
			Fix("export it again with %s", listFlags)
	case isTimeline(head[:min(len(head), 4<<10)]):
		return input.Errorf("this is from `ray timeline`, which has neither requests nor waits").At(f.Name, 0).
			Fix("use `rehearse record ray`, or `ray list tasks %s`", listFlags)
	}
	f.Blank(nothingListed)
	defer e.endListing()
	if start := opening.FindStringSubmatch(head); start != nil && start[1] == "-" {
		return e.readYAML(f)
	}
	return e.readJSON(f)
}

const listFlags = "--detail --format json --limit 10000"

// Document returns the work and the nodes of all the files, or an error if they have neither.
func (e *Exports) Document() (*model.Document, error) {
	const format = "ray-history"
	if err := e.checkZone(); err != nil {
		return nil, input.From(err).At(e.file, 0)
	}
	if err := e.addJobs(); err != nil {
		return nil, input.From(err).At(e.file, 0)
	}
	cluster, err := e.cluster()
	if err != nil {
		return nil, input.From(err).At(e.file, 0)
	}
	e.noteWhatIsMissing()
	doc, err := e.jobs.Document(format, e.file)
	if err != nil && cluster == nil {
		return nil, input.From(err).Fix("give the output of `ray list tasks %s` too, in the same file or "+
			"with workload.add, or use `rehearse record ray`", listFlags)
	}
	if err != nil { // nodes alone
		for _, skip := range e.jobs.Skipped {
			e.jobs.Note("No work was found; %d skipped: %s.", skip.Rows, skip.Reason)
		}
		doc = &model.Document{Format: format, Notes: e.jobs.Notes}
	}
	doc.Cluster = cluster
	doc.Settings = []model.Setting{{Key: "policy", Value: "ray", File: e.file}}
	return doc, nil
}
