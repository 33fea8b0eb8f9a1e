package cli

import (
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/rehearse/rehearse/internal/report"
)

// bar shows progress on stderr, if that is a terminal and the work is long.
type bar struct {
	w     io.Writer // nil if there is no terminal
	unit  string
	began time.Time

	mu    sync.Mutex
	next  time.Time
	shown int // the width of the line that is on the screen
}

func newBar(cmd *cobra.Command, unit string) *bar {
	const delay = 500 * time.Millisecond
	b := &bar{unit: unit, began: time.Now(), next: time.Now().Add(delay)}
	if f, ok := cmd.ErrOrStderr().(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		b.w = f
	}
	return b
}

// update may be called from any goroutine.
func (b *bar) update(done, total int) {
	if b.w == nil || total == 0 {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Now().Before(b.next) {
		return
	}
	const width, refresh = 30, 100 * time.Millisecond
	filled := width * min(done, total) / total
	cells := strings.Repeat("#", filled) + strings.Repeat("-", width-filled)
	line := fmt.Sprintf("[%s] %d of %d %s", cells, done, total, b.unit)
	if done > 0 && done < total {
		left := time.Since(b.began).Seconds() * float64(total-done) / float64(done)
		line += ", about " + report.Duration(math.Ceil(left)) + " left"
	}
	fmt.Fprintf(b.w, "\r%-*s", b.shown, line)
	b.next, b.shown = time.Now().Add(refresh), max(b.shown, len(line))
}

// clear removes the bar, once the work has stopped.
func (b *bar) clear() {
	if b.shown > 0 {
		fmt.Fprintf(b.w, "\r%*s\r", b.shown, "")
	}
}
