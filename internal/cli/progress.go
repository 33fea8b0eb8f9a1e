package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"
)

// bar shows progress on stderr, if that is a terminal and the work is long.
type bar struct {
	w    io.Writer // nil if there is no terminal
	unit string

	mu    sync.Mutex
	next  time.Time
	shown int // the width of the line that is on the screen
}

func newBar(stderr io.Writer, unit string) *bar {
	const patience = 500 * time.Millisecond
	b := &bar{unit: unit, next: time.Now().Add(patience)}
	if f, ok := stderr.(*os.File); ok && term.IsTerminal(int(f.Fd())) {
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
	line := fmt.Sprintf("[%s%s] %d of %d %s", strings.Repeat("#", filled), strings.Repeat("-", width-filled), done, total, b.unit)
	fmt.Fprintf(b.w, "\r%-*s", b.shown, line)
	b.next, b.shown = time.Now().Add(refresh), max(b.shown, len(line))
}

// clear removes the bar, once the work has stopped.
func (b *bar) clear() {
	if b.shown > 0 {
		fmt.Fprintf(b.w, "\r%*s\r", b.shown, "")
	}
}
