// Package forbidden does what the ports are there to prevent. The compiler must
// refuse each line that is marked, and no other.
package forbidden

import (
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
)

func observer(v engine.View, j *engine.Job, n *cluster.Node) {
	_ = v.Now()
	v.Start(j, nil)                    // refused
	v.Reject(j, "")                    // refused
	v.At(0, engine.Always, nil)        // refused
	v.Remove(n, "")                    // refused
	v.Inventory().Try()                // refused
	v.ClearReasons(j.Class().Queue())  // refused
	j.State = engine.Completed         // refused
	j.Submission = engine.Submission{} // refused
	_ = engine.Clock{v}                // refused
	_ = engine.Pass(v)                 // refused
}

func admitter(g engine.Gate, j *engine.Job) {
	g.Admit(j)
	g.Start(j, nil)     // refused
	_ = engine.Fleet(g) // refused
}

func policy(p engine.Pass, j *engine.Job, n *cluster.Node) {
	p.Start(j, nil)
	_ = j.Duration                  // refused
	_ = j.End                       // refused
	_ = j.Remaining(0)              // refused
	_ = j.Recorded()                // refused
	_ = p.Oracle()                  // refused
	_ = p.MoreToCome()              // refused
	p.Finish(j)                     // refused
	p.Launch(n.Group, 0)            // refused
	p.Cluster().Release(nil)        // refused
	_ = cluster.Ledger{p.Cluster()} // refused
}

func autoscaler(f engine.Fleet, j *engine.Job, n *cluster.Node) {
	f.Remove(n, "")
	f.Start(j, nil) // refused
	f.Admit(j)      // refused
}
