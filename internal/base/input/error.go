// Package input describes faults in what a user supplied: files, flags and
// settings. Such an error ends the command with exit code 2.
package input

import (
	"errors"
	"fmt"
	"strings"
)

// Error is a fault that the user can mend. Fields that do not apply stay zero.
type Error struct {
	File   string
	Line   int    // from 1
	Column string // a table's column or a document's key
	Cause  string
	Remedy string
}

// Errorf returns an Error with only a cause. Chain At, In and Fix for the rest.
func Errorf(format string, args ...any) *Error {
	return &Error{Cause: fmt.Sprintf(format, args...)}
}

// At records where the fault is. Line 0 means the file as a whole.
func (e *Error) At(file string, line int) *Error {
	e.File, e.Line = file, line
	return e
}

// In records the column or key that holds the fault.
func (e *Error) In(column string) *Error {
	e.Column = column
	return e
}

// Fix records what the user should do.
func (e *Error) Fix(format string, args ...any) *Error {
	e.Remedy = fmt.Sprintf(format, args...)
	return e
}

// Error reads "file:line: column: cause; remedy".
func (e *Error) Error() string {
	var b strings.Builder
	if e.File != "" {
		b.WriteString(e.File)
		if e.Line > 0 {
			fmt.Fprintf(&b, ":%d", e.Line)
		}
		b.WriteString(": ")
	}
	if e.Column != "" {
		b.WriteString(e.Column + ": ")
	}
	b.WriteString(e.Cause)
	if e.Remedy != "" {
		b.WriteString("; " + e.Remedy)
	}
	return b.String()
}

// From returns a copy of the Error in err's chain, or a new one whose cause is
// err's text, so that a caller can add the position it knows.
func From(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		clone := *e
		return &clone
	}
	return &Error{Cause: err.Error()}
}

// IsBad reports whether err is, or wraps, an Error.
func IsBad(err error) bool {
	var e *Error
	return errors.As(err, &e)
}

// Within returns err as the fault of a part of something larger, whose name goes before the part's own.
func Within(name string, err error) *Error {
	e := From(err)
	return e.In(strings.TrimSuffix(name+", "+e.Column, ", "))
}
