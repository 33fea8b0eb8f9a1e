package slurm

import (
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
)

// constraint turns a --constraint expression into alternatives that each node
// must meet. loosened is set if it says more than that: "[a|b]" wants all nodes
// alike, and "a*2&b*4" wants some nodes of each.
func constraint(s string) (where []model.Selector, loosened bool, err error) {
	if isUnset(s) {
		return nil, false, nil
	}
	p := constraintParser{rest: strings.ReplaceAll(s, " ", "")}
	where = p.expression(0)
	if p.bad || p.rest != "" {
		return nil, false, input.Errorf("%s is not a constraint that can be read", parse.Quote(s))
	}
	return where, strings.ContainsAny(s, "[*"), nil
}

type constraintParser struct {
	rest    string
	bad     bool
	counted bool // the last term had a count
}

// expression applies & and | from left to right, as Slurm does.
func (p *constraintParser) expression(depth int) []model.Selector {
	const maxTerms = 4096
	where := p.term(depth)
	for !p.bad && p.rest != "" && strings.Contains("&,|", p.rest[:1]) {
		either := p.rest[0] == '|' || p.counted
		p.rest = p.rest[1:]
		right := p.term(depth)
		p.bad = p.bad || len(where)*len(right) > maxTerms || len(where[0]) > input.MaxNesting
		if p.bad {
			break
		}
		if either {
			where = append(where, right...)
			continue
		}
		var both []model.Selector
		for _, a := range where {
			for _, b := range right {
				both = append(both, slices.Concat(a, b))
			}
		}
		where = both
	}
	return where
}

func (p *constraintParser) term(depth int) (where []model.Selector) {
	if p.rest == "" || depth > input.MaxNesting {
		p.bad = true
		return nil
	}
	if i := strings.IndexByte("([", p.rest[0]); i >= 0 {
		p.rest = p.rest[1:]
		where = p.expression(depth + 1)
		rest, closed := strings.CutPrefix(p.rest, ")]"[i:i+1])
		p.rest, p.bad = rest, p.bad || !closed
	} else {
		end := strings.IndexAny(p.rest+"&", "&,|()[]*")
		match := model.Match{Key: strings.Clone(p.rest[:end])}
		if name, negated := strings.CutPrefix(match.Key, "!"); negated {
			match = model.Match{Key: name, Op: model.IsNot}
		}
		where = []model.Selector{{match}}
		p.rest, p.bad = p.rest[end:], p.bad || end == 0
	}
	p.rest, p.counted = strings.CutPrefix(p.rest, "*")
	if p.counted {
		p.rest = strings.TrimLeft(p.rest, "0123456789")
	}
	return where
}
