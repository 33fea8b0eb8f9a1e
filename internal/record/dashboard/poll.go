package dashboard

import (
	"context"
	"errors"
	"time"
)

var errOtherCluster = errors.New("the dashboard is that of another cluster")

// poll records what has changed since the last one. Tasks come last, so that an actor's creation is there with it.
func (r *recorder) poll(ctx context.Context) error {
	for _, of := range []kind{nodes, groups, actors, tasks} {
		all, err := r.client.list(ctx, of)
		if err != nil {
			return err
		}
		if of == nodes && r.file.isOfAnotherCluster(all) {
			return errOtherCluster
		}
		s := &sweep{recorder: r, kind: of, present: map[key]bool{}, active: map[string]bool{}}
		s.take(all)
		r.file.putTotal(time.Now(), of, all.Total)
		complete := all.whole
		if !complete {
			complete, err = s.askInParts(ctx)
		}
		if err != nil {
			return err
		}
		if complete {
			r.file.dropAbsent(time.Now(), of, s.present)
		}
		r.warnOfMissing(of, all.Total, len(s.present))
	}
	r.endGap()
	return nil
}

// sweep is one poll's look at one kind.
type sweep struct {
	*recorder
	kind    kind
	present map[key]bool
	active  map[string]bool // the Ray jobs with news
}

func (s *sweep) take(l *listing) {
	now := time.Now()
	for i := range l.Rows {
		row := &l.Rows[i]
		s.present[row.key(s.kind)] = true
		if s.file.put(now, s.kind, row) {
			s.active[row.Job] = true
		}
	}
}

// unended lists filters that together give the rows that have not ended, and that Ray applies before it cuts a
// reply. An actor's are in the order of its life, so that one which moves on between two is still seen.
var unended = map[kind][]filter{
	tasks: {{"state", "!=", "FINISHED"}},
	actors: {
		{"state", "=", "DEPENDENCIES_UNREADY"}, {"state", "=", "PENDING_CREATION"},
		{"state", "=", "ALIVE"}, {"state", "=", "RESTARTING"}, {"state", "=", "ALIVE"},
	},
}

// askInParts gets more of a kind than one reply holds, as the API has no paging. It reports whether it has seen
// every row that has not ended.
func (s *sweep) askInParts(ctx context.Context) (complete bool, err error) {
	complete = len(unended[s.kind]) > 0
	for _, f := range unended[s.kind] {
		part, err := s.client.list(ctx, s.kind, f)
		if err != nil {
			return false, err
		}
		s.take(part)
		complete = complete && part.whole
	}
	if s.kind == tasks {
		err = s.askByJob(ctx)
	}
	return complete, err
}

// askByJob lists the tasks of each Ray job that has news, or has not been asked about yet.
func (s *sweep) askByJob(ctx context.Context) error {
	jobs, err := s.client.list(ctx, drivers)
	if err != nil {
		return err
	}
	for _, job := range jobs.Rows {
		if job.Job == "" || s.asked[job.Job] && !s.active[job.Job] {
			continue
		}
		part, err := s.client.list(ctx, tasks, filter{"job_id", "=", job.Job})
		if err != nil {
			return err
		}
		s.take(part)
		s.asked[job.Job] = true
	}
	return nil
}
