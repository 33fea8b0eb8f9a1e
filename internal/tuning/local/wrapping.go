package local

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/tuning/experiment"
	"github.com/rehearse/rehearse/internal/tuning/shell"
)

// wrappingNote says how a template's command would fare worse under Katib than here, or is "".
//
// Katib joins the words with spaces, unquoted, for sh -c, unless they begin with exactly
// "sh -c" or "bash -c". For the StdOut collector it then appends "1>FILE 2>&1".
func wrappingNote(spec *experiment.Spec) string {
	words := spec.Template.Command
	here := asKatibWould(words)
	i := shell.ScriptIndex(here)
	switch {
	case i < 0:
		return reparsingNote(spec, here)
	case i != 2 || !slices.Contains([]string{"sh", "bash"}, here[0]) || here[1] != "-c":
		return fmt.Sprintf("Katib would lose the quoting of this script, because the command begins %s. "+
			`It keeps only a script after exactly "sh -c" or "bash -c".`, parse.Quote(strings.Join(here[:i], " ")))
	case len(here) > i+1:
		return "Katib would join the words after the script to it, so the script would get no arguments."
	case spec.Collector.Path == "":
		return redirectionNote(here[i])
	}
	return ""
}

// reparsingNote is for a command that runs here with no shell.
func reparsingNote(spec *experiment.Spec, words []string) string {
	const why = "Katib joins the command's words, unquoted, for a shell, which would not take %s as it is taken here."
	for _, word := range words {
		bare := word
		for _, name := range experiment.PlaceholdersIn(word) {
			bare = strings.ReplaceAll(bare, experiment.PlaceholderFor(name), "0")
			values := listOf(spec, spec.Template.Placeholders[name].Parameter)
			odd := slices.IndexFunc(values, func(value string) bool { return !shell.IsWord(value) })
			if odd >= 0 {
				return fmt.Sprintf(why, "the value "+parse.Quote(values[odd]))
			}
		}
		if !shell.IsWord(bare) {
			return fmt.Sprintf(why, parse.Quote(word))
		}
	}
	return ""
}

func listOf(spec *experiment.Spec, parameter string) []string {
	for _, p := range spec.Search.Parameters {
		if p.Name == parameter {
			return p.List
		}
	}
	return nil
}

// redirectionNote is silent if only the last command gets values, as in "cd src && train --lr=...".
func redirectionNote(script string) string {
	earlier, last := shell.LastCommand(script)
	getsValues := func(text string) bool { return strings.Contains(text, experiment.PlaceholderPrefix) }
	switch {
	case last == "":
		return "Katib would collect no output from this script, because no command ends its last line. " +
			"Remove the final newline, semicolon or comment; in YAML, write |- for |."
	case earlier == "" || getsValues(last) && !getsValues(earlier):
		return ""
	}
	return fmt.Sprintf("Katib would collect only the output of the script's last command, %s. "+
		"Put the script in parentheses to collect all of it.", parse.Quote(last))
}
