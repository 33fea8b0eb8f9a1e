package collect

import (
	"fmt"
	"slices"
)

// Notes are what a reader tells the user beside its result.
type Notes []string

// Note adds a sentence, once however often it is called.
func (n *Notes) Note(format string, args ...any) {
	const most = 1000 // since a note may quote the file, which can be of any length
	note := "There are more notes than can be listed."
	if len(*n) < most {
		note = fmt.Sprintf(format, args...)
	}
	if !slices.Contains(*n, note) {
		*n = append(*n, note)
	}
}

// NoteCount adds a sentence about a count, which is its first verb, unless the count is 0.
func (n *Notes) NoteCount(format string, count int, args ...any) {
	if count > 0 {
		n.Note(format, append([]any{count}, args...)...)
	}
}
