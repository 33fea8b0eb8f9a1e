package trace

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/collect"
	"github.com/rehearse/rehearse/internal/read/source"
	"github.com/rehearse/rehearse/internal/read/table"
)

var swf = &table.Layout{Format: "swf", Required: strings.Fields(`job submit wait run_time processors_given cpu_time
	memory_used processors_asked time_asked memory_asked status user group program queue partition preceding_job
	think_time`)}

var (
	swfStart = regexp.MustCompile(`\A\s*(?:;\s*Version:|(?:;.*\n\s*)*\d+(?:[ \t]+-?[\d.]+){17}[ \t]*\n)`)
	maxProcs = regexp.MustCompile(`(?m)^;\s*MaxProcs:\s*(\d+)`)
	maxNodes = regexp.MustCompile(`(?m)^;\s*MaxNodes:\s*(\d+)`)
)

// swfStates is by status. The format has none for a job that ran out of time.
var swfStates = map[int]model.FinalState{0: model.Failed, 1: model.Succeeded, 5: model.Cancelled}

// MatchSWF reports whether a file starts like the Standard Workload Format.
func MatchSWF(head string, opts table.Options) bool {
	return opts.Header == nil && swfStart.MatchString(head)
}

// ReadSWF reads the Standard Workload Format. Each processor is a bundle of one CPU.
func ReadSWF(f *source.File, opts table.Options) (*model.Document, error) {
	machine, most := swfMachine(f.Head()), cmp.Or(headerCount(maxProcs, f.Head()), math.MaxInt)
	t, err := table.Open(f, table.Header{Titles: swf.Required, Split: splitSWF}, swf, opts)
	if err != nil {
		return nil, err
	}
	// Any negative number means unknown.
	known := func(c table.Column) bool { return table.Value(t, c, parse.Signed) >= 0 }
	id, status := t.Column("job"), t.Column("status")
	submit, wait, runTime, limit := t.Column("submit"), t.Column("wait"), t.Column("run_time"), t.Column("time_asked")
	asked, given := t.Column("processors_asked"), t.Column("processors_given")
	user, group, queue := t.Column("user"), t.Column("group"), t.Column("queue")
	request := table.Cached(t, func() *model.Request {
		c := asked
		n := table.Value(t, c, parse.Int)
		if (n <= 0 || n > most) && known(given) {
			c, n = given, cmp.Or(table.Value(t, given, parse.Int), n)
		}
		if n <= 0 {
			return nil
		}
		t.Fail(c, collect.CheckBundles(n))
		if n > most { // it ran, so the header or the row is wrong, and this way neither does much harm
			t.Note("Jobs with more processors than MaxProcs (%d) take that many.", most)
		}
		return t.Request(single(model.Resources{CPU: model.One}, min(n, most)))
	}, asked, given)
	owner := table.Cached(t, func() *model.Owner {
		name := func(c table.Column) string {
			if known(c) {
				return t.Raw(c)
			}
			return ""
		}
		return t.Owner(model.Owner{User: name(user), Account: name(group), Queue: name(queue)})
	}, user, group, queue)
	for t.Next() {
		job := model.Job{ID: t.Raw(id), Request: request(), Owner: owner()}
		switch s := table.Value(t, status, parse.Int); {
		case s >= 2 && s <= 4:
			t.SkipRedundant("part of a job that has a summary line")
		case !known(submit) || !known(runTime):
			t.Skip("submit or run time unknown")
		case job.Request == nil:
			t.Skip("processors unknown")
		default:
			job.Submit, job.Duration = t.Span(submit), t.Span(runTime)
			if known(limit) {
				job.TimeLimit = t.Span(limit)
			}
			if known(wait) {
				job.Extra = &model.Extra{Recorded: &model.Recorded{Start: job.Submit + t.Span(wait)}}
			}
			setFinalState(&job, swfStates[s])
			t.Add(job)
		}
	}
	t.Note("Only processors are modelled: memory, partitions and preceding jobs are not.")
	doc, err := t.Workload()
	if err == nil {
		doc.Cluster = machine
	}
	return doc, err
}

func splitSWF(line string, cells []string) []string {
	line, _, _ = strings.Cut(line, ";")
	return slices.AppendSeq(cells, strings.FieldsSeq(line))
}

// swfMachine returns the header's machine as one node, or nil if it has none.
func swfMachine(head string) *model.Cluster {
	n := cmp.Or(headerCount(maxProcs, head), headerCount(maxNodes, head))
	if n == 0 {
		return nil
	}
	size := model.Resources{CPU: model.Amount(n) * model.One, Memory: model.Unlimited}
	return &model.Cluster{Types: []model.NodeType{{Name: "machine", Count: 1, Resources: size}}}
}

// headerCount returns 0 if the header lacks the key, or its value cannot be a machine's size.
func headerCount(key *regexp.Regexp, head string) int {
	m := key.FindStringSubmatch(head)
	if m == nil {
		return 0
	}
	n, err := parse.Count(m[1])
	if err != nil || n > 100*input.MaxNodes {
		return 0
	}
	return n
}
