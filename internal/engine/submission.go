package engine

import "github.com/rehearse/rehearse/internal/model"

// Submission is what a user tells a scheduler about a job. It holds no instant,
// and no true run time.
type Submission struct{ spec *model.Job }

type submission = Submission // embedded under this name, it cannot be replaced

// Submitted returns what a scheduler is told of a job.
func Submitted(spec *model.Job) Submission { return Submission{spec} }

// Submission returns the submission of a Job. Unlike the Job, it may be kept.
func (s Submission) Submission() Submission { return s }

// ID returns the job's name, which others may share.
func (s Submission) ID() string { return s.spec.ID }

// Owner says whose the job is.
func (s Submission) Owner() *model.Owner { return s.spec.Owner }

// Request returns what the job asks for.
func (s Submission) Request() *model.Request { return s.spec.Request }

// TimeLimit returns the user's bound on the run time, or 0 for none.
func (s Submission) TimeLimit() model.Time { return s.spec.TimeLimit }

// Unlimited reports whether the user asked for no TimeLimit, in place of leaving it out.
func (s Submission) Unlimited() bool { return s.spec.Extra != nil && s.spec.Extra.Unlimited }

// Independent reports whether each of the job's pods runs on its own, so that they need not start together.
func (s Submission) Independent() bool { return s.spec.Extra != nil && s.spec.Extra.Independent }

// Linger returns how long the job keeps the quota of a pod that has ended.
func (s Submission) Linger() model.Time {
	if s.spec.Extra == nil {
		return 0
	}
	return s.spec.Extra.Linger
}

// Array returns the array that the job is a task of, or nil.
func (s Submission) Array() *model.Array { return s.spec.Array() }

// Aged returns how long the job had been eligible before the run began.
func (s Submission) Aged() model.Time {
	if r := s.spec.Recorded(); r != nil {
		return r.Aged
	}
	return 0
}

// Endless reports whether the job is a service, which runs until it is stopped.
func (s Submission) Endless() bool { return s.spec.Duration >= model.Never }

// Empty reports whether the job has no work to do.
func (s Submission) Empty() bool { return s.spec.Duration <= 0 }

// Carried reports whether the job was already running when the record began.
func (s Submission) Carried() bool { return s.spec.Carried() }

// HasDeadline reports whether the job should end by some instant.
func (s Submission) HasDeadline() bool { return s.spec.Deadline() < model.Never }

// Training returns the model that the job trains, or nil.
func (s Submission) Training() *model.Training {
	if s.spec.Extra == nil {
		return nil
	}
	return s.spec.Extra.Training
}

// RateAt turns the iterations a second of a job that has a Training into a Grant.Rate.
func (s Submission) RateAt(iterationsPerSecond float64) float64 {
	return iterationsPerSecond * s.spec.Duration.Seconds() / s.Training().Iterations
}
