package report

import (
	"fmt"
	"io"

	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

// Story prints one job's life in plain words.
func Story(w io.Writer, s *result.Story) {
	queue := ""
	if s.Queue != "" {
		queue = " in queue " + s.Queue
	}
	asked := fmt.Sprintf("Job %s asked for %s%s at %s", s.ID, s.Request, queue, instant(s.Submit, s.Dated))
	fmt.Fprintln(w, Plain(asked+", under policy "+s.Policy+"."))
	causes := s.WaitByCause.Largest()
	if len(causes) > 0 {
		fmt.Fprintf(w, "It waited %s; %s.\n", Duration(s.Wait), largestCause(causes))
	} else if s.State == "completed" || s.State == "running" {
		fmt.Fprintln(w, "It did not have to wait.")
	}
	const head, tail = 30, 20
	t := Table{Header: []string{"after", "for", "what happened"}, Names: 3}
	for i, p := range s.Passages {
		if left := len(s.Passages) - head - tail; left > 1 && i >= head && i < head+left {
			t.addIf(i == head, "...", "", fmt.Sprintf("%d more steps, which --json lists", left))
			continue
		}
		length := ""
		if p.To > p.From {
			length = Duration(p.To - p.From)
		}
		t.Add(Duration(p.From-s.Submit), length, passageWords(&p))
		if p.Free != nil {
			t.Add("", "", "  free then: "+freeWords(p.Free))
		}
	}
	t.Write(w)
	if len(causes) > 1 {
		causesTable("Why it waited", "time", Duration, causes).Write(w)
	}
	writeAll(w, caveats(nil, nil, s.Notes)...)
}

var waitingWords = [model.NumCauses]string{
	model.NextRound:     "waited for the scheduler's next round",
	model.Full:          "waited: the cluster was full",
	model.Fragmented:    "waited on fragmentation: enough was free, but in pieces too small",
	model.WrongModel:    "waited: the room was on nodes of the wrong GPU model or label",
	model.Stranded:      "waited on CPU or memory: too little was free where it could otherwise run",
	model.NodesDown:     "waited: nodes that it needs were out of use",
	model.Behind:        "waited behind",
	model.Reserved:      "waited on a reservation",
	model.Limit:         "waited on a limit",
	model.NodeStarting:  "waited for a node that was still starting",
	model.SoldOut:       "waited: the node type that it needs was sold out",
	model.AutoscalerMax: "waited: the autoscaler was at its maximum",
}

func passageWords(p *result.Passage) string {
	s := p.What
	switch p.What {
	case "held":
		s = "was not yet eligible, which does not count as waiting"
	case "running":
		s = "ran on " + someOf(p.Nodes, ", ")
		if p.GPUs > 0 {
			s += " with " + Number(p.GPUs) + " GPU"
		}
	case "preempted":
		s = "was preempted"
	case "failed":
		s = "lost a node"
	case "moved":
		s = "was moved or resized"
	case "unschedulable", "rejected":
		s = "was given up as " + p.What
	case "waiting":
		s = waitingWords[p.Why]
		switch {
		case p.Why == model.Behind && len(p.Ahead) == 0:
			s += " other jobs"
		case p.Why == model.Behind:
			s += " job " + someOf(p.Ahead, ", ")
		case len(p.Ahead) > 0:
			s += " for job " + someOf(p.Ahead, ", ")
		}
	}
	if p.Detail != "" {
		s += " (" + p.Detail + ")"
	}
	return s
}

func freeWords(f *result.Free) string {
	s := Number(f.GPUs) + " GPU"
	if f.OtherGPUs > 0 {
		s += " that it accepts and " + Number(f.OtherGPUs) + " that it does not"
	}
	if f.Node == "" {
		return s + "; no node that it accepts was open"
	}
	s += fmt.Sprintf("; at best %d whole", f.NodeGPUs)
	if f.NodeGPUs == 0 && f.NodeSliver > 0 {
		s += " and " + Number(f.NodeSliver) + " of one"
	}
	if f.NodeCPU != nil {
		s += ", " + Number(*f.NodeCPU) + " CPU"
	}
	if f.NodeMemory != nil {
		s += ", " + f.NodeMemory.String()
	}
	return s + " on " + f.Node
}
