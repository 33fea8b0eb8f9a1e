package collect

import "github.com/rehearse/rehearse/internal/model"

// FinalState reads a word for a job's state, as Slurm or a public trace spells it.
// Any other word, such as RUNNING, gives NoFinalState.
func FinalState(word string) model.FinalState {
	switch word {
	case "COMPLETED", "Succeeded", "Terminated", "Pass":
		return model.Succeeded
	case "FAILED", "OUT_OF_MEMORY", "OUT_OF_ME", "NODE_FAIL", "BOOT_FAIL", "Failed":
		return model.Failed
	case "TIMEOUT", "DEADLINE":
		return model.TimedOut
	case "CANCELLED", "PREEMPTED", "Killed":
		return model.Cancelled
	}
	return model.NoFinalState
}
