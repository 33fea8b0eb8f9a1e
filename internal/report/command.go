package report

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Command joins words so that a POSIX shell reads them back as they are. Plain
// leaves each of its lines alone, and it has several only if a word ends in a line break.
func Command(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = shellWord(word)
	}
	return strings.Join(quoted, " ")
}

func shellWord(word string) string {
	safe := func(r rune) bool {
		alphanumeric := r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r))
		return alphanumeric || strings.ContainsRune("-_=./:,+@%", r)
	}
	body := strings.TrimRight(word, "\n") // a shell would cut these from printf's output
	switch {
	case word != "" && strings.TrimFunc(word, safe) == "":
		return word
	case Plain(body) == body:
		return singleQuoted(word)
	case body == word:
		return printed(body)
	}
	return printed(body) + singleQuoted(word[len(body):])
}

func singleQuoted(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// printed spells in octal the bytes that cannot be shown, and those that printf would not take as they are.
func printed(text string) string {
	var format strings.Builder
	for i, b := range []byte(text) {
		if b < ' ' || b >= utf8.RuneSelf-1 || b == '%' || b == '\\' || b == '-' && i == 0 {
			fmt.Fprintf(&format, `\%03o`, b)
		} else {
			format.WriteByte(b)
		}
	}
	return `"$(printf ` + singleQuoted(format.String()) + `)"`
}
