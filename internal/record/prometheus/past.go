package prometheus

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/rehearse/rehearse/internal/record/history"
)

// past is what the metrics say of a cluster.
type past struct {
	scraped           []window // never empty
	nodes, jobs, pods []*facts // oldest first
}

// life is an object in its last state.
type life struct {
	apiVersion, kind string
	object           *object
	lastSeen         time.Time
}

// lives turns facts into objects, and says what it had to leave out.
func (p *past) lives() (lives []life, notes []string) {
	pods, dropped := p.makePods()
	if dropped != nil {
		notes = append(notes, fmt.Sprintf("Pods select nodes by labels that kube_node_labels lacks, "+
			"so those selectors are left out: %q.", dropped))
	}
	onNode := map[string][]*object{}
	for _, pod := range pods {
		onNode[pod.Spec.NodeName] = append(onNode[pod.Spec.NodeName], pod)
	}
	firstPods := p.adopt(pods)
	var nodesLeft, jobsLeft int
	for _, f := range p.nodes {
		if f.samples[nodeAllocatable] == nil {
			nodesLeft++
			continue
		}
		lives = append(lives, life{"v1", "Node", newNode(f, onNode[f.name.name]), f.time(nodeSeen)})
	}
	for _, f := range p.jobs {
		if firstPods[f] == nil {
			jobsLeft++
			continue
		}
		lives = append(lives, life{"batch/v1", "Job", newJob(f, firstPods[f]), f.time(jobSeen)})
	}
	for i, f := range p.pods {
		seen := latest(f.time(podSeen), f.time(podScheduled), f.time(podStarted), f.time(podCompleted))
		lives = append(lives, life{"v1", "Pod", pods[i], seen})
	}
	if nodesLeft > 0 {
		notes = append(notes, fmt.Sprintf("Nodes left out, since %s lacks them: %d.", nodeAllocatable.name, nodesLeft))
	}
	if jobsLeft > 0 {
		notes = append(notes, fmt.Sprintf("Jobs left out, since no pod shows what they ask for: %d.", jobsLeft))
	}
	return lives, notes
}

// makePods also returns the keys that it drops from selectors, because no node is known to have them.
func (p *past) makePods() (pods []*object, dropped []string) {
	known := map[string]string{}
	for _, f := range p.nodes {
		maps.Copy(known, f.labels(nodeLabels))
	}
	unknown := map[string]bool{}
	for _, f := range p.pods {
		pod := newPod(f)
		for key := range pod.Spec.NodeSelector {
			if known[key] == "" {
				unknown[key] = true
				delete(pod.Spec.NodeSelector, key)
			}
		}
		pods = append(pods, pod)
	}
	return pods, slices.Sorted(maps.Keys(unknown))
}

// adopt gives each pod of a Job the uid of the latest Job of that name before it. It returns each Job's first pod.
func (p *past) adopt(pods []*object) map[*facts]*object {
	namesakes := map[name][]*facts{}
	for _, job := range p.jobs {
		namesakes[job.name] = append(namesakes[job.name], job)
	}
	firstPods := map[*facts]*object{}
	for _, pod := range pods {
		m := &pod.Metadata
		i := slices.IndexFunc(m.Owners, func(o owner) bool { return o.Kind == "Job" })
		if i < 0 {
			continue
		}
		for _, job := range slices.Backward(namesakes[name{namespace: m.Namespace, name: m.Owners[i].Name}]) {
			if job.created.After(m.Created) {
				continue
			}
			m.Owners[i].UID = job.id()
			if firstPods[job] == nil {
				firstPods[job] = pod
			}
			break
		}
	}
	return firstPods
}

// stagger is how much older than the newest sample that of a living object may be, if several targets are scraped.
const stagger = 2 * time.Minute

func (p *past) span() window { return window{p.scraped[0].from, p.scraped[len(p.scraped)-1].to} }

// write puts the lines in order of time.
func (p *past) write(file *history.File, lives []life) error {
	type line struct {
		at    time.Time
		write func(at time.Time)
	}
	span := p.span()
	lines := []line{{span.from, file.Mark}}
	for i, next := range p.scraped[1:] {
		lines = append(lines, line{next.from, func(at time.Time) { file.Gap(p.scraped[i].to, at, "") }})
	}
	for _, l := range lives {
		text, err := json.Marshal(l.object)
		if err != nil {
			return err
		}
		o, err := history.Keep(l.apiVersion, l.kind, text)
		if err != nil {
			return err
		}
		added := latest(span.from, l.object.Metadata.Created)
		lines = append(lines, line{added, func(at time.Time) { file.Put(at, o) }})
		if span.to.Sub(l.lastSeen) > stagger {
			lines = append(lines, line{latest(added, l.lastSeen), func(at time.Time) { file.Delete(at, o) }})
		}
	}
	slices.SortStableFunc(lines, func(a, b line) int { return a.at.Compare(b.at) })
	for _, l := range lines {
		l.write(l.at)
	}
	file.Mark(span.to)
	return nil
}

// lacks says what follows from each metric that no object has.
func (p *past) lacks() []string {
	notes := []string{"The metrics have no affinity, priority values, DRA claims, cordons or objects of Kueue, " +
		"and no pod that lived only between two scrapes."}
	const allowList = "; see --metric-labels-allowlist of kube-state-metrics"
	for _, need := range []struct {
		objects []*facts
		metric  *metric
		effect  string
	}{
		{p.nodes, nodeAllocatable, "the file cannot serve as --cluster"},
		{p.nodes, nodeLabels, "GPU models and prices are unknown" + allowList},
		{p.pods, podRequests, "pods ask for nothing"},
		{p.pods, podScheduled, "a pod's wait ends when its node starts it"},
		{p.pods, podEnded, "a pod ends when it was last seen"},
		{p.pods, podOwner, "the pods of Jobs and DaemonSets are taken for plain pods"},
		{p.pods, podLabels, "gangs and the queues of pods are unknown" + allowList},
		{p.pods, podSelectors, "pods may run on any node; see --metric-opt-in-list of kube-state-metrics"},
		{p.pods, podTolerations, "taints are left out of the nodes that ran pods"},
		{p.jobs, jobLabels, "no Job is known to be queued by Kueue" + allowList},
	} {
		has := func(f *facts) bool {
			return f.samples[need.metric] != nil && (need.metric.prefix == "" || len(f.labels(need.metric)) > 0)
		}
		if !slices.ContainsFunc(need.objects, has) {
			notes = append(notes, fmt.Sprintf("Nothing is in %s, so %s.", need.metric.name, need.effect))
		}
	}
	return notes
}
