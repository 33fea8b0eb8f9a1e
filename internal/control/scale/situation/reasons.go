package situation

import (
	"fmt"
	"strings"

	"github.com/rehearse/rehearse/internal/control/scale/decide"
)

// reasons puts a decision into sentences. Equal ones are counted, not repeated.
func (c *Case) reasons(d *decide.Decision) []string {
	lines := []string{}
	describe := func(verb string, picks []decide.Pick) {
		var order []string
		count := map[string]int{}
		for _, p := range picks {
			text := strings.Join(append([]string{c.Types[p.Type].Name + " for " + p.Need()}, p.Choice(c.Types)...), "; ")
			count[text]++
			if count[text] == 1 {
				order = append(order, text)
			}
		}
		for _, text := range order {
			lines = append(lines, fmt.Sprintf("%s %d %s", verb, count[text], text))
		}
	}
	describe("launch", d.Launch)
	describe("the launch rate holds back", d.Deferred)
	for _, r := range d.Remove {
		lines = append(lines, fmt.Sprintf("remove %s: %s", c.IDs[r.Node], r.Why(&c.Situation)))
	}
	for _, h := range d.Kept {
		lines = append(lines, fmt.Sprintf("keep idle %s for %s", c.IDs[h.Node], h.Purpose))
	}
	for _, s := range d.Unfulfilled {
		list := []decide.Shape{s}
		lines = append(lines, fmt.Sprintf("no room for %s: %s", decide.Describe(list), d.Obstacle(&c.Situation, list).Why(&c.Situation)))
	}
	for i, n := range d.Stuck {
		if g := &c.Groups[i]; n > 0 {
			lines = append(lines, fmt.Sprintf("no room for group %d, %s: %s", i, g, d.Obstacle(&c.Situation, g.Units()).Why(&c.Situation)))
		}
	}
	if d.RequestUnmet {
		lines = append(lines, "request_resources cannot be met: "+d.Obstacle(&c.Situation, c.Requested).Why(&c.Situation))
	}
	return lines
}
