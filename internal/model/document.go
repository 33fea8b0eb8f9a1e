package model

// Document is what a reader understood of one file. It has a cluster, a
// workload, manifests or several of these.
type Document struct {
	// Format names the kind of file, such as "openb-pods".
	Format string
	// Scheduler names the scheduler that the recorded jobs ran under, such as
	// "Slurm". It is empty if the format does not say.
	Scheduler string

	// Added is the origins of the other files whose jobs were joined to this one's.
	Added []Origin

	Cluster  *Cluster
	Workload *Workload
	// AsWorkload is how the file reads when it is given as jobs, if that is
	// another way: a RayJob that Kueue queues is both a cluster and one job.
	AsWorkload *Document
	// Manifests is the standing Kubernetes objects.
	Manifests Manifests
	// ManifestNotes is those of the Notes that bear on the Manifests.
	ManifestNotes []string
	// KubeRay is nil unless the cluster is KubeRay's.
	KubeRay *KubeRayLayout
	// Skipped is the objects that were left out of a file which has no Workload to count them.
	Skipped []Skip
	// Settings are those the file implies. A scenario or a flag overrides them.
	Settings []Setting
	// Notes tell the user, a sentence each, what was assumed or is not modelled.
	Notes []string
}

// Origin is the Format and the Scheduler of one file.
type Origin struct{ Format, Scheduler string }

// Origins lists the document's own, and then the Added.
func (d *Document) Origins() []Origin { return append([]Origin{{d.Format, d.Scheduler}}, d.Added...) }

// KubeRayLayout is what is needed to write a cluster's settings back in its manifest's terms.
type KubeRayLayout struct {
	Path  []string       // the keys that lead to the cluster's spec
	Hosts map[string]int // to a replica, by group
}

// Setting is one KEY=VALUE, as --set takes it.
type Setting struct {
	Key, Value string
	// File and Line say where it was written, if in a file.
	File string
	Line int
}
