// Package memory finds out how much memory the process may use. Go cannot recover
// from a failed allocation, so work that would not fit has to be stopped before it.
package memory

import (
	"fmt"
	"math"
	"os"
	"regexp"
	"runtime/metrics"
	"strconv"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// Budget is what Go may take under the tightest limit on the process.
type Budget struct {
	// Bytes is the limit, less a margin and what the process needs besides.
	Bytes int64

	limit  int64
	source string
	// counter names what /proc/self/status holds against a limit on mapped memory.
	// It is empty for a limit on resident memory.
	counter string
}

// Current returns the budget of this process. Only Linux's limits are known.
var Current = sync.OnceValue(func() Budget {
	cgroup, _ := memlimit.FromCgroup() // 0 if there is none
	machine := figure("meminfo", "MemTotal:") + figure("meminfo", "SwapTotal:")
	tightest := Budget{Bytes: math.MaxInt64}
	for _, b := range []Budget{
		resident("the machine", machine<<10),
		resident("the cgroup", int64(cgroup)),
		mapped("ulimit -d", figure("self/limits", "Max data size"), "VmData:"),
		mapped("ulimit -v", figure("self/limits", "Max address space"), "VmSize:"),
	} {
		if b.limit > 0 && b.Bytes < tightest.Bytes {
			tightest = b
		}
	}
	return tightest
})

func resident(source string, limit int64) Budget {
	return Budget{Bytes: limit - limit/32, limit: limit, source: source}
}

// mapped leaves a wider margin, since one large allocation reaches such a limit at once.
func mapped(source string, limit int64, counter string) Budget {
	const least = 48 << 20 // which the runtime has set aside before the program starts
	taken := figure("self/status", counter) << 10
	takenByGo, _ := usage()
	room := limit - (taken - takenByGo)
	return Budget{Bytes: max(room-room/6, least), limit: limit, source: source, counter: counter}
}

// figure returns the number after a label in a file under /proc, or 0 if there is none.
func figure(file, label string) (n int64) {
	text, _ := os.ReadFile("/proc/" + file)
	if m := regexp.MustCompile(label + `\s+(\d+)`).FindSubmatch(text); m != nil {
		n, _ = strconv.ParseInt(string(m[1]), 10, 64) // the largest, if it is out of range
	}
	return n
}

// Left returns how much of the budget is not yet taken.
func (b Budget) Left() int64 {
	total, released := usage()
	if b.counter == "" {
		return b.Bytes - (total - released)
	}
	return mapped(b.source, b.limit, b.counter).Bytes - total // measured again, since each new thread maps more
}

// usage returns what Go has mapped, and the part of it that was given back to the system.
func usage() (total, released int64) {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64()), int64(samples[1].Value.Uint64())
}

// String names the limit, as in "the 2048 MiB that ulimit -d allows".
func (b Budget) String() string {
	return fmt.Sprintf("the %d MiB that %s allows", b.limit>>20, b.source)
}
