package situation

import (
	"fmt"
	"strings"

	"github.com/rehearse/rehearse/internal/control/scale/decide"
)

// reasons puts a decision into sentences. Equal ones are counted, not repeated.
func (c *Case) reasons(d *decide.Decision) []string {
	lines := []string{}
	say := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	obstacle := func(list []decide.Shape) string { return d.Obstacle(&c.Situation, list).Why(&c.Situation) }
	describe := func(verb string, picks []decide.Pick) {
		var order []string
		count := map[string]int{}
		for _, p := range picks {
			launch := c.Types[p.Type].Name + " for " + p.Need()
			text := strings.Join(append([]string{launch}, p.Choice(c.Types)...), "; ")
			count[text]++
			if count[text] == 1 {
				order = append(order, text)
			}
		}
		for _, text := range order {
			say("%s %d %s", verb, count[text], text)
		}
	}
	describe("launch", d.Launch)
	describe("the launch rate holds back", d.Deferred)
	for _, r := range d.Remove {
		say("remove %s: %s", c.IDs[r.Node], r.Why(&c.Situation))
	}
	for _, h := range d.Kept {
		say("keep idle %s for %s", c.IDs[h.Node], h.Purpose)
	}
	for _, s := range d.Unfulfilled {
		list := []decide.Shape{s}
		say("no room for %s: %s", decide.Describe(list), obstacle(list))
	}
	for i, n := range d.Stuck {
		if g := &c.Groups[i]; n > 0 {
			say("no room for group %d, %s: %s", i, g, obstacle(g.Units()))
		}
	}
	if d.RequestUnmet {
		say("request_resources cannot be met: %s", obstacle(c.Requested))
	}
	return lines
}
