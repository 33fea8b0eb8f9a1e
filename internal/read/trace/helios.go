package trace

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/collect"
	"github.com/rehearse/rehearse/internal/read/table"
)

var logColumns = []string{"job_id", "user", "cpu_num", "start_time", "end_time", "state"}

// Helios is a job log of SenseTime's clusters, whole or cut down.
var Helios = &table.Layout{
	Format:   "helios",
	Required: []string{"vc", "gpu_num", "submit_time", "duration"},
	Optional: logColumns,
	Read:     func(t *table.Table) (*model.Document, error) { return readLog(t, t.Column("vc")) },
}

// Acme is a job log of Shanghai AI Lab's Seren or Kalos cluster.
var Acme = &table.Layout{
	Format:   "acme",
	Required: []string{"node_num", "gpu_num", "submit_time", "start_time", "end_time"},
	Optional: append([]string{"duration"}, logColumns...),
	Read: func(t *table.Table) (*model.Document, error) {
		t.Note("Run times are end minus start, because the duration column of Kalos includes the wait.")
		return readLog(t, table.Whole)
	},
}

// readLog reads Helios and Acme logs. Only the former have a virtual cluster.
func readLog(t *table.Table, vc table.Column) (*model.Document, error) {
	id, user := t.Column("job_id"), t.Column("user")
	submit, duration := t.Column("submit_time"), t.Column("duration")
	started, ended, state := t.Column("start_time"), t.Column("end_time"), t.Column("state")
	request := totals(t, t.Column("gpu_num"), t.Column("cpu_num"))
	readOwner := func() *model.Owner { return t.Owner(model.Owner{Queue: t.Text(vc), User: t.Text(user)}) }
	owner := table.Cached(t, readOwner, vc, user)
	for t.Next() {
		job := model.Job{ID: t.Raw(id), Submit: t.Instant(submit), Request: request(), Owner: owner()}
		if !t.Blank(started) {
			job.Extra = &model.Extra{Recorded: &model.Recorded{Start: t.Instant(started)}}
		}
		switch {
		case vc.Exists():
			job.Duration = t.Span(duration)
		case t.Blank(started) || t.Blank(ended):
			t.Skip("job with no start or no end")
			continue
		default:
			job.Duration = t.Between(job.Extra.Recorded.Start, ended)
		}
		setFinalState(&job, collect.FinalState(t.Raw(state)))
		t.Add(job)
	}
	return t.Workload()
}

const gpusPerVCNode = 8

func virtualCluster(name string, nodes int) model.NodeType {
	return model.NodeType{Name: name, Count: nodes, Queues: []string{name}, Resources: model.Resources{
		CPU: model.Unlimited, Memory: model.Unlimited, GPU: gpusPerVCNode * model.One,
	}}
}

const vcNote = "Each virtual cluster is a pool of 8-GPU nodes that takes only its own jobs; " +
	"CPU and memory are not limited."

// VCs lists the nodes of each virtual cluster of Helios or Philly.
var VCs = &table.Layout{
	Format: "vc-nodes", Cluster: true,
	Required: []string{"vc", "nodes|node_num"},
	Foreign:  []string{"job_id", "submit_time", "submit"},
	Read: func(t *table.Table) (*model.Document, error) {
		vc, nodes := t.Column("vc"), t.Column("nodes")
		var c model.Cluster
		seen := map[string]bool{"": true}
		for t.Next() {
			name := t.Text(vc)
			if seen[name] {
				t.Fail(vc, input.Errorf("%q is empty or was listed before", name))
			}
			seen[name] = true
			c.Types = append(c.Types, virtualCluster(name, table.Value(t, nodes, parse.Count)))
		}
		t.Note(vcNote)
		return t.Cluster(&c)
	},
}

// DatedVCs is Helios's table of the GPUs in each virtual cluster on each day.
var DatedVCs = &table.Layout{
	Format: "vc-gpus-by-date", Cluster: true,
	Required: []string{"date", "total"},
	Foreign:  []string{"submit"},
	Read:     readDatedVCs,
}

func readDatedVCs(t *table.Table) (*model.Document, error) {
	type day struct {
		at    model.Time
		nodes []int
	}
	date, vcs := t.Column("date"), t.Others()
	var days []day
	for t.Next() {
		d, total := day{at: t.Instant(date)}, 0
		if _, err := parse.Number(t.Raw(date)); err == nil {
			t.Fail(date, input.Errorf("%s is not a date", parse.Quote(t.Raw(date))).
				Fix("if a spreadsheet saved this, format the column as dates"))
		}
		for _, vc := range vcs {
			gpus := table.Optional(t, vc, parse.Count, 0)
			if gpus%gpusPerVCNode != 0 {
				t.Note("Sizes of %s that are not a whole number of 8-GPU nodes are rounded down.", vc.Title())
			}
			total += gpus / gpusPerVCNode
			if total > input.MaxNodes {
				t.Fail(vc, collect.TooManyNodes())
			}
			d.nodes = append(d.nodes, gpus/gpusPerVCNode)
		}
		days = append(days, d)
	}
	slices.SortStableFunc(days, func(a, b day) int { return cmp.Compare(a.at, b.at) })
	var c model.Cluster
	for i, d := range days {
		for v, vc := range vcs {
			if i == 0 {
				c.Types = append(c.Types, virtualCluster(vc.Title(), d.nodes[v]))
			}
			// The first day is listed too, since it says when the table begins.
			if i == 0 || d.nodes[v] != days[i-1].nodes[v] {
				c.Resizes = append(c.Resizes, model.Resize{At: d.at, Type: vc.Title(), Count: d.nodes[v]})
			}
		}
	}
	t.Note(vcNote)
	return t.Cluster(&c)
}
