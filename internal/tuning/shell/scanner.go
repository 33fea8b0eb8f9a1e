package shell

import (
	"regexp"
	"slices"
	"strings"
)

// quoting is how a variable is written at some place: what goes before and after its name.
type quoting struct{ before, after string }

var (
	unquoted     = quoting{`"${`, `}"`}
	doubleQuoted = quoting{`${`, `}`} // as is a here-document
	singleQuoted = quoting{`'"${`, `}"'`}
	dollarQuoted = quoting{`'"${`, `}"$'`}
)

// endOfDocument ends each here-document that has a hole.
const endOfDocument = "REHEARSE_END_OF_DOCUMENT"

// maxDepth bounds the recursion. Deeper brackets are taken as text.
const maxDepth = 100

// scanner copies a script, filling its holes. Each method reads one construct.
type scanner struct {
	text  string
	at    int
	holes []Hole // those not yet reached
	out   strings.Builder

	depth       int
	documents   []document // opened on this line, and beginning on the next
	lastCommand int        // where the last command outside all brackets begins
}

// document is a here-document.
type document struct {
	// The body lies from start up to end, and the delimiter's line from there up to after.
	start, end, after int
	quoted, hasHole   bool
}

func (s *scanner) more() bool { return s.at < len(s.text) }

func (s *scanner) sees(text string) bool { return strings.HasPrefix(s.text[s.at:], text) }

// atWord reports whether a word may begin here.
func (s *scanner) atWord() bool {
	return s.at == 0 || strings.ContainsRune(" \t\n;&|(", rune(s.text[s.at-1]))
}

func (s *scanner) seesWord(start *regexp.Regexp) bool {
	return s.atWord() && start.MatchString(s.text[s.at:])
}

func (s *scanner) holeWithin(from, to int) bool {
	return slices.ContainsFunc(s.holes, func(h Hole) bool { return h.Start >= from && h.Start < to })
}

func (s *scanner) holeAt(at int) bool { return len(s.holes) > 0 && s.holes[0].Start == at }

// pass copies up to n bytes, and stops short at a hole.
func (s *scanner) pass(n int) {
	end := min(s.at+n, len(s.text))
	if len(s.holes) > 0 {
		end = min(end, s.holes[0].Start)
	}
	s.out.WriteString(s.text[s.at:end])
	s.at = end
}

func (s *scanner) fill(q quoting) {
	h := s.holes[0]
	s.holes = s.holes[1:]
	s.at = h.End
	if h.Variable == "" {
		s.out.WriteString(h.Text)
	} else {
		s.out.WriteString(q.before + h.Variable + q.after)
	}
}

// escape reads a backslash. One before a variable must not escape our own $ or quote.
func (s *scanner) escape(q quoting) {
	switch {
	case !s.holeAt(s.at+1) || s.holes[0].Variable == "":
		s.pass(2)
	case q == unquoted:
		s.at++
	default:
		s.out.WriteString(`\\`)
		s.at++
	}
}

var (
	variable    = regexp.MustCompile(`^\$([A-Za-z_]\w*)$`)
	caseOpening = regexp.MustCompile(`^case[ \t]+(?:"[^"\n]*"|[^\s;)])+\s+in\s`)
	caseClosing = regexp.MustCompile(`^esac\b`)
)

// nameBeforeHole returns the name of the script's own $NAME, if that is here and ends at a hole.
func (s *scanner) nameBeforeHole() string {
	if !s.sees("$") || len(s.holes) == 0 {
		return ""
	}
	m := variable.FindStringSubmatch(s.text[s.at:s.holes[0].Start])
	if m == nil {
		return ""
	}
	return m[1]
}

// bracedName keeps a pasted value from lengthening the name before it.
func (s *scanner) bracedName() {
	s.out.WriteString("${" + s.nameBeforeHole() + "}")
	s.at = s.holes[0].Start
}

// commands reads up to and including closer, or to the end if that is 0.
func (s *scanner) commands(closer byte) {
	cases := 0 // open ones, in which a bracket ends a pattern
	for s.more() {
		switch c := s.text[s.at]; {
		case s.holeAt(s.at):
			s.fill(unquoted)
		case c == closer && closer != 0 && cases == 0:
			s.pass(1)
			return
		case s.seesWord(caseOpening):
			cases++
			s.pass(1)
		case cases > 0 && s.seesWord(caseClosing):
			cases--
			s.pass(1)
		case s.nameBeforeHole() != "":
			s.bracedName()
		case c == '\\':
			s.escape(unquoted)
		case c == '\'':
			s.single()
		case s.sees("$'") && !s.holeAt(s.at+1):
			s.dollar()
		case c == '"':
			s.double()
		case c == '(' || c == '`':
			s.nested()
		case c == '#' && s.atWord():
			s.comment()
		case s.sees("<<<"):
			s.pass(3)
		case s.sees("<<"):
			s.openDocument()
		default:
			s.operatorOrText()
		}
	}
}

func (s *scanner) operatorOrText() {
	switch {
	case s.sees("\n"):
		s.pass(1)
		s.readDocuments()
		s.endCommand()
	case s.sees("&&") || s.sees("||"):
		s.pass(2)
		s.endCommand()
	case s.sees(">&") || s.sees("<&") || s.sees("&>") || s.sees("|&"):
		s.pass(2)
	case s.sees(";") || s.sees("&"):
		s.pass(1)
		s.endCommand()
	default:
		s.pass(1)
	}
}

func (s *scanner) endCommand() {
	if s.depth == 0 {
		s.lastCommand = s.at
	}
}

// nested reads a subshell or a substitution, in which quoting starts afresh.
func (s *scanner) nested() {
	closer := byte(')')
	if s.sees("`") {
		closer = '`'
	}
	s.pass(1)
	if s.depth < maxDepth {
		s.depth++
		s.commands(closer)
		s.depth--
	}
}

func (s *scanner) comment() {
	for s.more() && !s.sees("\n") {
		s.literal(doubleQuoted)
	}
	s.endCommand()
}

// literal reads a hole, or one byte that has no meaning.
func (s *scanner) literal(q quoting) {
	if s.holeAt(s.at) {
		s.fill(q)
	} else {
		s.pass(1)
	}
}

func (s *scanner) single() {
	s.pass(1)
	for s.more() && !s.sees("'") {
		s.literal(singleQuoted)
	}
	s.pass(1)
}

// dollar reads $'...', in which a backslash escapes.
func (s *scanner) dollar() {
	s.pass(2)
	for s.more() && !s.sees("'") {
		if s.sees(`\`) && !s.holeAt(s.at) {
			s.escape(dollarQuoted)
		} else {
			s.literal(dollarQuoted)
		}
	}
	s.pass(1)
}

func (s *scanner) double() {
	s.pass(1)
	for s.more() && !s.sees(`"`) {
		s.expanding()
	}
	s.pass(1)
}

// expanding reads one piece of a text in double quotes, or of an unquoted here-document.
func (s *scanner) expanding() {
	switch {
	case s.holeAt(s.at):
		s.fill(doubleQuoted)
	case s.sees(`\`):
		s.escape(doubleQuoted)
	case s.nameBeforeHole() != "":
		s.bracedName()
	case s.sees("`"), s.sees("(") && s.text[s.at-1] == '$' && !strings.HasSuffix(s.text[:s.at], `\$`):
		s.nested()
	default:
		s.pass(1)
	}
}

var documentOpening = regexp.MustCompile(`^<<(-?)[ \t]*((?:'[^'\n]*'|"[^"\n]*"|[^\s;&|<>()'"])+)`)

// openDocument reads <<WORD. A document with a hole gets a delimiter that no value can
// equal, and is never quoted, since a variable would not expand in it.
func (s *scanner) openDocument() {
	m := documentOpening.FindStringSubmatch(s.text[s.at:])
	if m == nil || s.holeWithin(s.at, s.at+len(m[0])) {
		s.pass(2)
		return
	}
	opening, dash, word := m[0], m[1], m[2]
	delimiter := strings.NewReplacer(`'`, "", `"`, "", `\`, "").Replace(word)
	d, closed := s.findDocument(delimiter, dash != "")
	if !closed { // it may be a shift in arithmetic
		s.pass(2)
		return
	}
	d.quoted = delimiter != word
	d.hasHole = s.holeWithin(d.start, d.end)
	s.documents = append(s.documents, d)
	if d.hasHole {
		s.out.WriteString("<<" + dash + endOfDocument)
		s.at += len(opening)
	} else {
		s.pass(len(opening))
	}
}

// findDocument looks on the next line, or after the other documents of this one.
func (s *scanner) findDocument(delimiter string, stripsTabs bool) (d document, closed bool) {
	d.start = s.nextLine()
	if len(s.documents) > 0 {
		d.start = s.documents[len(s.documents)-1].after
	}
	d.end = d.start
	for whole := range strings.Lines(s.text[d.start:]) {
		line := strings.TrimSuffix(whole, "\n")
		if stripsTabs {
			line = strings.TrimLeft(line, "\t")
		}
		if line == delimiter {
			d.after = d.end + len(whole)
			return d, !s.holeWithin(d.end, d.after)
		}
		d.end += len(whole)
	}
	return d, false
}

// nextLine returns where the next line begins. One that ends in a backslash goes on.
func (s *scanner) nextLine() int {
	at := s.at
	for line := range strings.Lines(s.text[s.at:]) {
		at += len(line)
		if !strings.HasSuffix(line, "\\\n") {
			break
		}
	}
	return at
}

func (s *scanner) readDocuments() {
	documents := s.documents
	s.documents = nil
	for _, d := range documents {
		for s.at < d.end {
			s.inDocument(d)
		}
		switch {
		case s.at > d.end: // a substitution in it was never closed
		case d.hasHole:
			s.out.WriteString(endOfDocument + "\n")
			s.at = d.after
		default:
			s.pass(d.after - s.at)
		}
	}
}

func (s *scanner) inDocument(d document) {
	switch {
	case !d.hasHole:
		s.literal(doubleQuoted)
	case !d.quoted:
		s.expanding()
	case !s.holeAt(s.at) && strings.ContainsRune("\\$`", rune(s.text[s.at])):
		s.out.WriteByte('\\')
		s.pass(1)
	default:
		s.literal(doubleQuoted)
	}
}
