// Package kueue admits jobs as Kueue does: by the quotas of ClusterQueues,
// which borrow from and preempt one another, whatever room the nodes have.
package kueue

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/assemble"
	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
	spec "github.com/rehearse/rehearse/internal/read/kueue"
	"github.com/rehearse/rehearse/internal/read/manifest"
)

// Part is the component. It is on if there is a ClusterQueue, and must follow any other of the admit stage.
var Part = &control.Part{Settings: []config.Section{&Settings{}}, Amend: amend, Build: build}

const prefix = "kueue."

// kinds gives the kind of object that each family of keys changes.
var kinds = map[string]string{prefix + "queue": "ClusterQueue", prefix + "cohort": "Cohort"}

// Settings is the kueue.* keys, which change the manifests.
type Settings struct{ FairSharing *bool }

// Declare implements config.Section.
func (s *Settings) Declare(k config.Keys) {
	k.Add(prefix+"fair_sharing", &s.FairSharing, "turns Kueue's fair sharing on or off")
	for _, family := range slices.Sorted(maps.Keys(kinds)) {
		fields := spec.Fields(kinds[family])
		k.Family(config.Family{
			Prefix: family, Pattern: "NAME.FIELD", Fields: fields,
			Doc: "changes a " + kinds[family] + ", or all with * for NAME; none removes a field. " +
				"A quota or limit is of GPUs unless NAME is NAME/FLAVOR/RESOURCE. FIELD is " +
				strings.Join(fields, ", "),
			Remedy: "write the name and then a field, as in " + family + ".vision.quota",
		})
	}
}

// amend applies the settings to the manifests, and gives each job its ClusterQueue.
func amend(in *assemble.Inputs) (err error) {
	for _, e := range in.Values.Given {
		if kind := kinds[e.Family]; kind != "" && err == nil {
			in.Manifests, err = spec.Edit(in.Manifests, kind, e.Name, e.Field, strings.TrimSpace(e.Value))
			if err == nil {
				_, err = spec.Read(in.Manifests)
			}
			if err != nil {
				return manifest.Blame(err, e.Setting)
			}
		}
	}
	if len(in.Manifests.OfKind("ClusterQueue")) == 0 {
		return nil
	}
	if on := config.Get[Settings](in.Values).FairSharing; on != nil {
		in.Manifests, err = spec.WithFairSharing(in.Manifests, *on)
	}
	site, readErr := spec.Read(in.Manifests)
	if err := cmp.Or(err, readErr); err != nil {
		return err
	}
	route(in, site)
	return nil
}

// route sets the ClusterQueue of each job that has one. A job from a table has no label, so
// it goes by its queue, as a LocalQueue or a ClusterQueue, or else by its account as a ClusterQueue.
func route(in *assemble.Inputs, site *spec.Site) {
	named := func(name string) string {
		if slices.ContainsFunc(site.Queues, func(q *spec.Member) bool { return q.Name == name }) {
			return name
		}
		return ""
	}
	routed := map[*model.Owner]*model.Owner{}
	in.Jobs = slices.Clone(in.Jobs) // other runs share them
	for i := range in.Jobs {
		o := in.Jobs[i].Owner
		if routed[o] == nil {
			own := *o
			local := site.LocalQueues[spec.LocalQueue{Namespace: cmp.Or(o.Account, "default"), Name: o.Queue}]
			if o.Kueue.Queued {
				own.Kueue.ClusterQueue = cmp.Or(local, named(o.Kueue.ClusterQueue))
			} else if !o.Kueue.ByLabel {
				own.Kueue.ClusterQueue = cmp.Or(local, named(o.Queue), named(o.Account))
			}
			routed[o] = &own
		}
		in.Jobs[i].Owner = routed[o]
	}
}

// terms is how Kueue takes the jobs of one owner. queue is nil for those that it leaves alone.
type terms struct {
	queue    *queue
	priority int
	refusal  string // why they can never be admitted
}

func build(w *control.Wiring) error {
	switch {
	case len(w.Manifests.OfKind("ClusterQueue")) == 0:
		w.Unread("without a ClusterQueue", prefix)
		noteMissingQueues(w)
		return nil
	case w.Engine.Stages.Smallest != nil:
		return input.Errorf("policy %s resizes jobs, which Kueue admits whole", w.Policy.Name).
			Fix("choose another policy, or give a cluster with no ClusterQueue")
	case w.Engine.Stages.Admitter != nil && !w.ReplaysRecord:
		return input.Errorf("Kueue cannot be combined with Slurm's limits or with site.* rules").
			Fix("leave out those rules and choose a policy other than slurm, or give a cluster with no ClusterQueue")
	}
	given, _ := spec.Read(w.Manifests) // amend has checked them
	s, err := newSite(given)
	if err != nil {
		return err
	}
	k := &kueue{
		site: s, world: w.Engine.World(), workloads: map[engine.Index]*workload{},
		layouts: map[*spec.Flavor]*layout{}, narrowed: map[narrowing]*model.Request{},
	}
	w.Engine.Stages.Smallest = k.widest
	if w.ReplaysRecord { // jobs need no quota, but still the tolerations that their flavors gave them
		w.Unread("under a policy that replays the record, which already shows Kueue's effect", prefix)
		return nil
	}
	known := map[*model.Owner]terms{}
	k.terms = func(o *model.Owner) terms {
		if _, found := known[o]; !found {
			known[o] = s.termsOf(o, w.Notef)
		}
		return known[o]
	}
	w.Engine.Stages.Admitter = k
	w.Engine.Watch(k)
	s.noteGaps(w)
	w.OnResult(func(res *result.Result) {
		res.ClusterQueues = k.results()
		if k.looped {
			w.Notef("Jobs evicted each other without end, as they would under Kueue. Here one that had been evicted "+
				"%d times in a row was left to run, so the real waits would be longer.", mostHastyEvictions)
		}
		if k.spared {
			w.Notef("Under waitForPodsReady, Kueue would evict some jobs for ever, as their pods never all find room " +
				"in time. Here that stopped once no other job could end or arrive.")
		}
	})
	return nil
}

func noteMissingQueues(w *control.Wiring) {
	if slices.ContainsFunc(w.Jobs, func(j model.Job) bool { return j.Owner.Kueue.Queued }) {
		w.Notef("Jobs name a queue of Kueue's, but no file has a ClusterQueue, so there are no quotas; " +
			"add clusterqueues, localqueues and resourceflavors to the dump, or set kubernetes.manifests.")
	}
}

func (s *site) noteGaps(w *control.Wiring) {
	for _, note := range slices.Concat(s.Refused, s.Notes) {
		w.Notef("%s", note)
	}
	if len(w.Manifests.OfKind("Configuration")) == 0 {
		w.Notef("No file has Kueue's Configuration, so fair sharing is off, every resource needs quota, and a job " +
			"whose pods wait 30 minutes for nodes is evicted; if yours differs, give it in kubernetes.manifests.")
	}
	for _, name := range s.cells {
		if s.Flavors[name.flavor] == nil {
			w.Notef("No file has the ResourceFlavor %s, so it is taken to be any node.", name.flavor)
		}
	}
	outside := 0
	for i := range w.Jobs {
		if own := w.Jobs[i].Owner.Kueue; !own.Queued && own.ClusterQueue == "" {
			outside++
		}
	}
	if outside > 0 {
		w.Notef("Jobs that name no queue of Kueue's (%d) need no quota.", outside)
	}
}

func (s *site) termsOf(o *model.Owner, note func(string, ...any)) terms {
	t := terms{queue: s.byName[o.Kueue.ClusterQueue], priority: o.Priority}
	if own := o.Kueue.Priority; own.Known {
		t.priority = own.Value
	}
	if class := o.Kueue.PriorityClass; class != "" {
		value, known := s.Priorities[class]
		if known {
			t.priority = value
		} else if !o.Kueue.Priority.Known {
			note("No file has the WorkloadPriorityClass %s, so its jobs have their pods' priority.", class)
		}
	}
	switch {
	case t.queue == nil && o.Kueue.Queued:
		t.refusal = fmt.Sprintf("no file has its LocalQueue %s in %s, or the ClusterQueue of that", o.Queue, o.Account)
	case t.queue == nil:
	case t.queue.Stopped:
		t.refusal = "ClusterQueue " + t.queue.name + " is stopped"
	case o.Kueue.Queued && !s.admitsNamespace(t.queue, o.Account):
		t.refusal = fmt.Sprintf("the namespaceSelector of ClusterQueue %s leaves out %s", t.queue.name, o.Account)
	}
	return t
}

// admitsNamespace takes one whose labels no file has to be selected, since it has a LocalQueue for the purpose.
func (s *site) admitsNamespace(q *queue, name string) bool {
	given, known := s.Namespaces[name]
	labels := map[string]string{"kubernetes.io/metadata.name": name}
	maps.Copy(labels, given)
	return q.Admits != nil && (!known || q.Admits.Matches(labels))
}
