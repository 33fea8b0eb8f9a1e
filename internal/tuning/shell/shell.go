// Package shell knows enough of the POSIX shell's syntax to put values into a
// script so that they stay text, and to quote words.
package shell

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

const plainCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-+/,:@"

// IsPlain reports whether a text means itself wherever it stands in a script.
func IsPlain(text string) bool {
	return text != "" && text != endOfDocument && strings.Trim(text, plainCharacters) == ""
}

// IsWord reports whether a text, unquoted, is one argument that means itself.
func IsWord(text string) bool {
	return text != "" && strings.Trim(text, plainCharacters+"=%") == ""
}

// Quote returns one argument that means the text. It never holds $$, which
// Kubernetes would halve.
func Quote(text string) string {
	if IsWord(text) {
		return text
	}
	text = strings.ReplaceAll(text, "'", `'\''`)
	for strings.Contains(text, "$$") {
		text = strings.ReplaceAll(text, "$$", "$''$")
	}
	return "'" + text + "'"
}

// takesArgument matches the options of a shell that use up the next word.
var takesArgument = regexp.MustCompile(`^(?:[-+][A-Za-z]*[oO]|--rcfile|--init-file)$`)

// ScriptIndex finds the script of "sh -c SCRIPT", also behind a wrapper such as
// env and with other options, as in "bash -o pipefail -ec SCRIPT". It is -1 if there is none.
func ScriptIndex(words []string) int {
	shell, wantsScript := false, false
	isOption := func(word string) bool { return strings.HasPrefix(word, "-") || strings.HasPrefix(word, "+") }
	for i, word := range words {
		switch {
		case !shell:
			shell = slices.Contains([]string{"sh", "bash", "dash", "ash", "ksh", "zsh"}, path.Base(word))
		case isOption(word):
			wantsScript = wantsScript || !strings.HasPrefix(word, "--") && strings.Contains(word, "c")
		case takesArgument.MatchString(words[i-1]):
			// the option's own, which is not the script
		case wantsScript:
			return i
		default:
			shell = false
		}
	}
	return -1
}

// Hole is the bytes of a script from Start up to End, and what takes their place.
type Hole struct {
	Start, End int
	// Variable names the variable that holds the value. If it is empty, Text is
	// pasted in, and must be plain or stand for something that is.
	Variable, Text string
}

// Fill replaces the holes, which are in order and do not overlap. A shell does not
// parse what a variable expands to, so its value is never run, even where the
// quoting around it is misjudged.
func Fill(script string, holes []Hole) string {
	s := &scanner{text: script, holes: holes}
	s.commands(0)
	return s.out.String()
}

// LastCommand cuts a script where a redirection added to its end would begin to
// apply. last is blank if that would apply to nothing, as after a final newline
// or in a comment.
func LastCommand(script string) (earlier, last string) {
	s := &scanner{text: script}
	s.commands(0)
	earlier, last = script[:s.lastCommand], strings.TrimSpace(script[s.lastCommand:])
	if slices.Contains([]string{"done", "fi", "esac", "}"}, last) {
		return "", script // a compound command is taken to be the whole script
	}
	return earlier, last
}
