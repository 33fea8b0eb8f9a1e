package export

import (
	"fmt"
	"io"
	"strconv"

	"github.com/rehearse/rehearse/internal/base/heap"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/report"
)

var endingWords = map[result.State]string{
	result.Completed: "end", result.Preempted: "preempt", result.Failed: "fail", result.Moved: "move",
}

// writeLog writes one line for each thing that happened to a job, in order of time,
// and then the summary. That of an interrupted run stops where the run did.
func writeLog(w io.Writer, r *result.Result) error {
	d, h := r.Detail, r.Detail.History
	var line []byte
	write := func(at model.Time, what string, job int32, nodes []result.Holding) error {
		line = strconv.AppendFloat(line[:0], at.Seconds(), 'f', 3, 64)
		line = append(append(line, ' '), what...)
		line = append(append(line, ' '), report.Plain(d.Spec(int(job)).ID)...)
		if nodes != nil {
			line = append(append(line, " on "...), report.Plain(h.Names(nodes))...)
		}
		_, err := w.Write(append(line, '\n'))
		return err
	}
	// Within an instant, attempts end, then jobs are submitted, then attempts start.
	// Only an attempt that takes no time ends after that.
	const ends, submits, starts = 0, 1 << 62, 2 << 62
	var events heap.Heap[struct{}]
	add := func(at model.Time, tie uint64) {
		events = append(events, heap.Item[struct{}]{Key: int64(at), Tie: tie})
	}
	until := model.Never
	if r.Partial != nil {
		until = d.Began + model.Seconds(r.Partial.Played)
	}
	for i := range d.Records {
		if submit := d.Spec(i).Submit; submit <= until {
			add(submit, submits+uint64(i))
		}
	}
	for i, s := range h.Attempts {
		add(s.From, starts+uint64(i))
	}
	events.Order()
	for len(events) > 0 {
		ev := events.Pop()
		at, i := model.Time(ev.Key), ev.Tie%submits
		var err error
		switch ev.Tie - i {
		case submits:
			err = write(at, "submit", int32(i), nil)
		case starts:
			s := &h.Attempts[i]
			err = write(at, "start", s.Job, h.Holdings(s))
			if s.Ending != result.Running {
				events.Push(int64(s.To), ends+i, struct{}{})
			}
		default:
			err = write(at, endingWords[h.Attempts[i].Ending], h.Attempts[i].Job, nil)
		}
		if err != nil {
			return err
		}
	}
	fmt.Fprintln(w)
	report.Run(w, r)
	return nil
}
