package cli

import (
	"fmt"
	"os"
	"runtime/debug"
	"time"

	"github.com/rehearse/rehearse/internal/base/memory"
)

// guardMemory makes the collector work harder near the limit on memory, and ends the
// process with a message just before the runtime or the kernel would end it without one.
func guardMemory() {
	budget := memory.Current()
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(budget.Bytes - budget.Bytes/8)
	}
	go exitWhenSpent(budget)
}

func exitWhenSpent(budget memory.Budget) {
	const bytesPerMicrosecond = 4 << 10 // faster than any command fills memory
	for left := budget.Bytes; left > 0; left = budget.Left() {
		time.Sleep(5*time.Millisecond + time.Duration(left/bytesPerMicrosecond)*time.Microsecond)
	}
	fmt.Fprintf(os.Stderr, "rehearse: this needs more memory than %v; "+
		"allow more, or give fewer jobs, nodes or runs at once\n", budget)
	os.Exit(exitBadInput)
}
