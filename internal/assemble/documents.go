package assemble

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/katib"
)

// Sources is where documents come from. All but Files may be nil.
type Sources struct {
	Files *Files
	// Nodes is the node types that a scenario file lists.
	Nodes []model.NodeType
	// BuiltIn and Experiment stand in for files that are not given.
	BuiltIn    *model.Document
	Experiment *katib.File
	// AsOf is that of read.Options. With it, jobs are left as they were read, for a forecast to complete.
	AsOf model.Time
	// NewJobs go after all others, whatever their times.
	NewJobs []model.Job
}

// Documents is the files of a scenario, read.
type Documents struct {
	// Implied is the settings that they hold, such as those of a slurm.conf.
	Implied []model.Setting

	sources   Sources
	all       []*model.Document
	nodes     *model.Cluster  // or nil
	jobs      *model.Workload // or nil
	manifests model.Manifests
	notes     Notes
}

// Read finds the cluster and the workload. One file may hold both, as an SWF log does.
func (s Sources) Read(asked *Settings) (d *Documents, err error) {
	var cluster, workload *model.Document
	if asked.Cluster != "" {
		cluster, err = s.Files.cluster(asked, s.AsOf)
	}
	if err == nil && asked.Workload.File != "" {
		r := asked.Workload.reading(s.AsOf)
		r.prices = asked.Prices // so that a file with both nodes and jobs is read once
		workload, err = s.Files.workload(r)
	}
	if err != nil {
		return nil, err
	}
	if asked.Cluster == "" && asked.exports() != "" {
		return nil, input.Errorf("slurm.exports and workload.shares are read along with a cluster file").
			Fix("give one with --cluster FILE")
	}
	if asked.Workload.File == "" && len(asked.Workload.Add) > 0 {
		return nil, input.Errorf("there is no workload to add to").In("workload.add").
			Fix("give the first with --workload FILE")
	}
	d = &Documents{sources: s}
	if s.Nodes != nil && cluster == nil {
		cluster = &model.Document{Cluster: &model.Cluster{Types: s.Nodes}}
	} else if s.Nodes != nil {
		d.notes.Notef("The cluster file is used in place of the scenario's list of nodes; " +
			"to add a type to it, set nodes.NAME.count and nodes.NAME.gpu.")
	}
	d.add(cluster)
	d.add(workload)
	d.add(s.BuiltIn)
	if workload != nil {
		d.jobs = workload.Workload
	}
	prices, err := s.Files.priceTable(asked.Prices)
	if err != nil {
		return nil, err
	}
	d.notes = append(d.notes, prices.notes...)
	err = d.addManifests(asked.Manifests)
	d.Implied = slices.Concat(impliedBy(d.manifests), d.Implied) // a cluster file may say otherwise
	return d, err
}

// impliedBy returns the settings that follow from manifests.
func impliedBy(manifests model.Manifests) []model.Setting {
	pools := manifests.OfKind("NodePool")
	if len(pools) == 0 {
		return nil
	}
	return []model.Setting{
		{Key: "policy", Value: "kubernetes", File: pools[0].File},
		{Key: "autoscaler.name", Value: "karpenter", File: pools[0].File},
	}
}

func (d *Documents) addManifests(paths config.Paths) error {
	for _, path := range paths {
		doc, err := d.sources.Files.read(reading{path: path, zone: "UTC"})
		if err != nil {
			return err
		}
		if len(doc.Manifests) == 0 {
			return input.Errorf("this file has no queues, flavors, priority classes or configuration, and no NodePool").
				At(string(path), 0).In("kubernetes.manifests").Fix("give nodes as --cluster and pods as --workload")
		}
		d.manifests = d.manifests.With(doc.Manifests...)
		isKnown := func(note string) bool { return slices.Contains(d.notes, note) } // as when it is the cluster too
		d.notes = append(d.notes, notesOn(path, slices.DeleteFunc(slices.Clone(doc.ManifestNotes), isKnown))...)
		for _, skip := range doc.Skipped {
			d.notes.Notef("Left out of %s: %d x %s.", filepath.Base(string(path)), skip.Rows, skip.Reason)
		}
	}
	return nil
}

// add takes in a document, whose nodes and jobs count if no earlier one had any.
func (d *Documents) add(doc *model.Document) {
	if doc == nil || slices.Contains(d.all, doc) {
		return
	}
	d.all = append(d.all, doc)
	d.nodes, d.jobs = cmp.Or(d.nodes, doc.Cluster), cmp.Or(d.jobs, doc.Workload)
	d.Implied = append(d.Implied, doc.Settings...)
	d.manifests = d.manifests.With(doc.Manifests...)
	d.notes = append(d.notes, doc.Notes...)
}
