package shell

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/testkit"
)

var marker = regexp.MustCompile("@V@")

func holesOf(script, variable, text string) (holes []Hole) {
	for _, span := range marker.FindAllStringIndex(script, -1) {
		holes = append(holes, Hole{Start: span[0], End: span[1], Variable: variable, Text: text})
	}
	return holes
}

func output(t *testing.T, shell, script, value string) string {
	t.Helper()
	if _, err := exec.LookPath(shell); err != nil {
		t.Skip(err)
	}
	cmd := exec.Command(shell, "-c", script)
	cmd.Env = append(os.Environ(), "V="+value, "OWN=own")
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Errorf("%s\ngave %v", script, err)
	}
	return string(out)
}

var scripts = []struct{ shell, script, want string }{
	{"sh", `printf '%s|' @V@ "a@V@" 'b@V@'`, "@V@|a@V@|b@V@|"},
	{"sh", `printf %s "$(printf '%s|' @V@ "@V@" '@V@')"`, "@V@|@V@|@V@|"},
	{"sh", "printf %s \"`printf '%s|' @V@`\"", "@V@|"},
	{"sh", `printf '%s|' \@V@ "\@V@" "\$(@V@"`, `@V@|\@V@|$(@V@|`},
	{"sh", "cat <<E\nit's $OWN: @V@\nE\nprintf %s @V@", "it's own: @V@\n@V@"},
	{"sh", "cat <<'E'\n$OWN `a` \\ \"@V@\\\nE\nprintf %s @V@", "$OWN `a` \\ \"@V@\\\n@V@"},
	{"sh", "cat <<-\"A B\"; cat <<\\E\n\t@V@\n\tA B\nit's $OWN\nE\nprintf %s @V@", "@V@\nit's $OWN\n@V@"},
	{"sh", "cat <<E | \\\n cat\n$(printf '%s|' @V@)\nE", "@V@|\n"},
	{"sh", "printf %s $((1<<2)) # it's @V@\nprintf %s @V@", "4@V@"},
	{"sh", "(# it's\nprintf %s @V@)&&# it's\nprintf %s @V@", "@V@@V@"},
	{"sh", `printf '%s|' "$(case "a b" in a*) printf %s @V@;; esac)" "$(echo case) @V@"`, "@V@|case @V@|"},
	{"sh", "printf '%s|' $OWN@V@ \"$OWN@V@\" '$OWN@V@'; cat <<E\n$OWN@V@\nE", "own@V@|own@V@|$OWN@V@|own@V@\n"},
	{"bash", `cat <<<@V@; printf %s $'\'@V@\t'`, "@V@\n'@V@\t"},
}

func TestValuesStayText(t *testing.T) {
	for _, c := range scripts {
		for _, value := range []string{"[64,  64]", "$(echo run) `echo run` $OWN", `'"\`, "a\nE\nb", "*"} {
			got := output(t, c.shell, Fill(c.script, holesOf(c.script, "V", "")), value)
			if want := strings.ReplaceAll(c.want, "@V@", value); got != want {
				t.Errorf("%s\ngave %q, want %q", c.script, got, want)
			}
		}
	}
}

func TestPlainValuesStayText(t *testing.T) {
	for _, c := range scripts {
		got := output(t, c.shell, Fill(c.script, holesOf(c.script, "", "8")), "")
		if want := strings.ReplaceAll(c.want, "@V@", "8"); got != want {
			t.Errorf("%s\ngave %q, want %q", c.script, got, want)
		}
	}
}

func TestScriptIndex(t *testing.T) {
	for command, want := range map[string]int{
		"env sh -c S":                3,
		"bash -eo pipefail -c S":     4,
		"bash -O extglob -c S":       4,
		"bash --rcfile rc -i -c S a": 5,
		"bash train.sh -c S":         -1,
	} {
		if got := ScriptIndex(strings.Fields(command)); got != want {
			t.Errorf("%s gave %d, want %d", command, got, want)
		}
	}
}

func TestAPlainValueDoesNotEndADocument(t *testing.T) {
	const script = "cat <<E\n@V@\nrest\nE"
	if got := output(t, "sh", Fill(script, holesOf(script, "", "E")), ""); got != "E\nrest\n" {
		t.Errorf("got %q", got)
	}
}

func TestQuote(t *testing.T) {
	for _, text := range []string{"--a=1", "", "it's $$$ \"$OWN\"\n*"} {
		quoted := Quote(text)
		if got := output(t, "sh", "printf '%s|' "+quoted, ""); got != text+"|" || strings.Contains(quoted, "$$") {
			t.Errorf("%s gave %q", quoted, got)
		}
	}
}

func TestLastCommand(t *testing.T) {
	for script, want := range map[string]string{
		"a 2>&1 | b ';'":              "a 2>&1 | b ';'",
		"a && b":                      "b",
		"a; (b; c)":                   "(b; c)",
		"a & b \\\n c":                "b \\\n c",
		"a\n":                         "",
		"a # b":                       "",
		"a <<E\nb\nE":                 "",
		"for i in 1 2; do a $i; done": "for i in 1 2; do a $i; done",
	} {
		if _, got := LastCommand(script); got != want {
			t.Errorf("%q ends with %q, want %q", script, got, want)
		}
	}
}

func FuzzFill(f *testing.F) {
	testkit.MinimiseBriefly(f)
	for _, c := range scripts {
		f.Add(c.script)
	}
	f.Fuzz(func(t *testing.T, script string) {
		if got := Fill(script, nil); got != script {
			t.Errorf("with no holes it became %q", got)
		}
		holes := holesOf(script, "", "\x00")
		got := Fill(script, holes)
		if strings.Count(got, "\x00") != len(holes)+strings.Count(script, "\x00") {
			t.Errorf("%q does not have its %d holes filled", got, len(holes))
		}
	})
}
