package model

// FinalState is how a job's last run really ended. It has no effect on a run, in
// which every job does all of its Duration.
type FinalState uint8

// The final states.
const (
	NoFinalState FinalState = iota // the file gives none
	Unfinished                     // no run of it had ended, so its Duration is not how long it took
	Succeeded
	Failed
	TimedOut
	Cancelled // after it had started
)

// FinalState returns how the job ended on record.
func (j *Job) FinalState() FinalState {
	if j.Extra == nil {
		return NoFinalState
	}
	return j.Extra.FinalState
}
