package report

import (
	"fmt"
	"io"
	"strconv"

	"github.com/rehearse/rehearse/internal/base/heap"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/measure"
	"github.com/rehearse/rehearse/internal/model"
)

var endingWords = map[engine.EventKind]string{
	engine.Ended: "end", engine.Preempted: "preempt", engine.Failed: "fail", engine.Vacated: "move",
}

// Log writes one line for each thing that happened to a job, in order of time,
// and then the summary.
func Log(w io.Writer, r *measure.Result) error {
	d := r.Detail
	h, names := d.History, nodeNames(d.History)
	var line []byte
	write := func(at model.Time, what string, job engine.Index, nodes []measure.Holding) error {
		line = strconv.AppendFloat(line[:0], at.Seconds(), 'f', 3, 64)
		line = append(append(append(append(line, ' '), what...), ' '), Plain(d.Spec(job).ID)...)
		if nodes != nil {
			line = append(append(line, " on "...), Plain(joinNodes(names, nodes))...)
		}
		_, err := w.Write(append(line, '\n'))
		return err
	}
	// Within an instant, spells end, then jobs are submitted, then spells start.
	// Only a spell that takes no time ends after that.
	const ends, submits, starts = 0, 1 << 62, 2 << 62
	var events heap.Heap[struct{}]
	add := func(at model.Time, tie uint64) {
		events = append(events, heap.Item[struct{}]{Key: int64(at), Tie: tie})
	}
	for i := range d.Records {
		add(d.Spec(engine.Index(i)).Submit, submits+uint64(i))
	}
	for i, s := range h.Spells {
		add(s.From, starts+uint64(i))
	}
	for events.Order(); len(events) > 0; {
		ev := events.Pop()
		at, i := model.Time(ev.Key), ev.Tie%submits
		var err error
		switch ev.Tie - i {
		case submits:
			err = write(at, "submit", engine.Index(i), nil)
		case starts:
			s := &h.Spells[i]
			if err = write(at, "start", s.Job, h.Holdings(s)); s.Ending != engine.Started {
				events.Push(int64(s.To), ends+i, struct{}{})
			}
		default:
			err = write(at, endingWords[h.Spells[i].Ending], h.Spells[i].Job, nil)
		}
		if err != nil {
			return err
		}
	}
	fmt.Fprintln(w)
	Run(w, r)
	return nil
}
