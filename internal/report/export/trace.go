package export

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/rehearse/rehearse/internal/base/heap"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

// writeTrace writes a run, which must have its History, in the Trace Event
// format that Perfetto opens. A node is a process, whose threads are lanes of jobs
// that do not overlap. Times are microseconds from the first submission.
func writeTrace(w io.Writer, d *result.Detail) error {
	const clusterPID, firstNodePID = 1, 2
	h := d.History
	out := bufio.NewWriterSize(w, 1<<16) // it keeps its first error for Flush
	const process = `{"ph":"M","name":"process_name","pid":%d,"args":{"name":%s}}`
	const counter = ",\n" + `{"ph":"C","name":%q,"pid":%d,"ts":%d,"args":{%q:%.6g,%q:%.6g}}`
	fmt.Fprintf(out, `{"displayTimeUnit":"ms","traceEvents":[`+"\n"+process, clusterPID, `"cluster"`)
	for row := range stepRows(&h.Series) {
		at := int64((row.Time-d.Began.Seconds())*1e6 + 0.5)
		fmt.Fprintf(out, counter, "GPUs", clusterPID, at, "present", row.GPUs, "allocated", row.Allocated)
		fmt.Fprintf(out, counter, "jobs", clusterPID, at, "waiting", row.Waiting, "running", row.Running)
	}
	for i, node := range h.Nodes {
		fmt.Fprintf(out, ",\n"+process, firstNodePID+i, appendQuoted(nil, node.Name))
	}
	// Attempts are in order of their ends, so going backwards a lane is free if its
	// earliest start is late enough. Each heap has the latest such start on top.
	lanes := make([]heap.Heap[int], len(h.Nodes))
	nextLane := firstNodePID + len(lanes) // a thread must not have a process's number
	var line []byte
	for i := range slices.Backward(h.Attempts) {
		s := &h.Attempts[i]
		job := d.Spec(int(s.Job))
		for _, on := range h.Holdings(s) {
			pid := firstNodePID + int(on.Node)
			free, lane := &lanes[on.Node], nextLane
			if len(*free) > 0 && model.Time(-(*free)[0].Key) >= s.To {
				lane = free.Pop().Value
			} else {
				const thread = `{"ph":"M","name":"thread_name","pid":%d,"tid":%d,"args":{"name":"lane"}}`
				fmt.Fprintf(out, ",\n"+thread, pid, lane)
				nextLane++
			}
			free.Push(-int64(s.From), uint64(lane), lane)
			line = appendQuoted(append(line[:0], ",\n"+`{"ph":"X","name":`...), job.ID)
			line = append(append(line, `,"cat":"`...), s.Ending.String()...)
			line = strconv.AppendInt(append(line, `","pid":`...), int64(pid), 10)
			line = strconv.AppendInt(append(line, `,"tid":`...), int64(lane), 10)
			line = strconv.AppendInt(append(line, `,"ts":`...), int64(s.From-d.Began), 10)
			line = strconv.AppendInt(append(line, `,"dur":`...), int64(s.To-s.From), 10)
			line = strconv.AppendFloat(append(line, `,"args":{"gpus":`...), job.Request.GPU().Float(), 'f', -1, 64)
			line = strconv.AppendFloat(append(line, `,"wait_s":`...), d.Records[s.Job].Wait.Seconds(), 'f', -1, 64)
			line = append(line, "}}"...)
			if _, err := out.Write(line); err != nil {
				return err
			}
		}
	}
	fmt.Fprint(out, "\n]}\n")
	return out.Flush()
}

// appendQuoted appends text as a JSON string.
func appendQuoted(b []byte, text string) []byte {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
		return append(append(append(b, '"'), text...), '"')
	}
	quoted, _ := json.Marshal(text) // a string cannot fail
	return append(b, quoted...)
}
