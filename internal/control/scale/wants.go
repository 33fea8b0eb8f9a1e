package scale

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/rehearse/rehearse/internal/base/dense"
	"github.com/rehearse/rehearse/internal/control/scale/decide"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// wants is the waiting work. Its lists last from round to round, so that only
// the classes whose first job has changed need to be put in order.
type wants struct {
	byClass []*want // by Class.ID
	sizes   map[string]*size
	rounds  uint64  // how many times the work has been shown
	waiting []*want // the classes shown in this round, oldest first
	tasks   []*want // those that are no group, in the order of the Situation's Demands
	groups  []*want // by position in the Situation's Groups
	moved   []*want // those that are new or have another first job
}

// want is a class of waiting jobs, in the rules' terms.
type want struct {
	class   *engine.Class
	bundle  *decide.Bundle // its first
	size    *size
	unit    int // bundles to a job, as the rules count them
	isGroup bool

	// These are of the latest round in which it waited.
	seen     bool
	shown    uint64 // that round
	stayed   uint64 // the latest round in which it kept its place in the lists
	oldest   uint64 // the Generation of its first job
	admitted int
	unmet    int   // bundles left without room
	soldOut  []int // types that were chosen for it and could not be had

	group decide.Group
}

// size stands for the wants whose bundles fit the same types, and which the same
// nodes therefore help and the same limits stop.
type size struct {
	units []decide.Shape // of one such want
	fits  []bool         // by group: it holds at least one of the bundles

	// These are of the round in which each was last worked out.
	helped              bool            // a node that fits is on its way
	obstacle            decide.Obstacle // what keeps unmet bundles from getting nodes
	stop                stop            // obstacle in words, which most rounds repeat
	helpedIn, stoppedIn uint64
	bound               binding // the limit last noted for such a want
}

// owner returns the want that a bundle belongs to, or nil for one of request_resources.
func (ws *wants) owner(b *decide.Bundle) *want {
	if b.Tag == 0 {
		return nil
	}
	return ws.byClass[b.Tag-1]
}

// showWork puts the admitted jobs in the Situation.
func (v *view) showWork(f engine.Fleet) {
	v.rounds++
	v.moved = v.moved[:0]
	for class := range f.Demand {
		w := v.wantOf(class)
		oldest := class.First().Generation()
		if w.shown == v.rounds-1 && w.oldest == oldest {
			w.stayed = v.rounds
		} else {
			v.moved = append(v.moved, w)
		}
		w.shown, w.oldest, w.admitted = v.rounds, oldest, class.Admitted()
		w.seen, w.unmet = false, 0
		w.soldOut = nil
	}
	v.waiting = v.reorder(v.waiting, v.moved, oldestFirst)
	v.moved = slices.DeleteFunc(v.moved, func(w *want) bool { return w.isGroup })
	v.tasks = v.reorder(v.tasks, v.moved, v.taskOrder)

	v.Demands = v.Demands[:0]
	for _, w := range v.tasks {
		v.Demands = append(v.Demands, decide.Shape{Bundle: w.bundle, Count: w.admitted})
	}
	v.Groups, v.groups = v.Groups[:0], v.groups[:0]
	room := v.rules.groupsSeen
	for _, w := range v.waiting {
		if w.isGroup && room > 0 {
			w.group.Count = min(w.admitted, room)
			room -= w.group.Count
			v.Groups, v.groups = append(v.Groups, w.group), append(v.groups, w)
		}
	}
}

func oldestFirst(a, b *want) int { return cmp.Compare(a.oldest, b.oldest) }

func (v *view) taskOrder(a, b *want) int {
	if v.rules.demandOrder == nil {
		return oldestFirst(a, b)
	}
	return cmp.Or(v.rules.demandOrder(decide.Shape{Bundle: a.bundle}, decide.Shape{Bundle: b.bundle}), oldestFirst(a, b))
}

// reorder brings the last round's list up to date: it keeps the wants that stayed, and merges moved in.
func (ws *wants) reorder(list, moved []*want, order func(a, b *want) int) []*want {
	list = slices.DeleteFunc(list, func(w *want) bool { return w.stayed != ws.rounds })
	slices.SortFunc(moved, order)
	end := len(list) // of the wants that are yet to make way
	list = append(list, moved...)
	for i, w := range slices.Backward(moved) {
		at, _ := slices.BinarySearchFunc(list[:end], w, order)
		copy(list[at+i+1:], list[at:end])
		list[at+i] = w
		end = at
	}
	return list
}

func (v *view) wantOf(class *engine.Class) *want {
	if known := *dense.At(&v.byClass, class.ID()); known != nil {
		return known
	}
	var bundles []decide.Shape
	shape := class.Shape()
	for _, part := range shape.Parts {
		b := v.bundle(shape, part.Need)
		b.Tag = class.ID() + 1
		bundles = append(bundles, decide.Shape{Bundle: b, Count: part.Count})
	}
	w := &want{class: class, bundle: bundles[0].Bundle, isGroup: shape.Request.Group || shape.Size > 1}
	w.shown = v.rounds // and so not in the round before
	w.group = v.Space.Group(shape.Request.Strategy, bundles)
	w.size = v.sizeOf(w.group.Units())
	for _, s := range w.group.Units() {
		w.unit += s.Count
	}
	v.byClass[class.ID()] = w
	return w
}

func (v *view) sizeOf(units []decide.Shape) *size {
	fits := make([]bool, len(v.Types))
	var declared []bool // by unit and type
	for _, s := range units {
		for typ := range v.Types {
			fitsDeclared := s.Fits(typ, v.Types[typ].Resources)
			declared = append(declared, fitsDeclared)
			fits[typ] = fits[typ] || fitsDeclared || s.Fits(typ, v.actual[typ])
		}
	}
	key, _ := binary.Append(nil, binary.LittleEndian, append(declared, fits...)) // cannot fail for a []bool
	if v.sizes[string(key)] == nil {
		v.sizes[string(key)] = &size{units: units, fits: fits}
	}
	return v.sizes[string(key)]
}

func (v *view) bundle(s *cluster.Shape, need *cluster.Need) *decide.Bundle {
	resources := amounts(need.Resources)
	if need.Exclusive {
		// The bundles of one gang may share their nodes with each other.
		resources[wholeNode] = 1
		if s.Size > 1 && s.Request.Strategy != model.StrictSpread {
			resources[wholeNode] = model.Amount(1).Float()
		}
		for typ := 0; typ < len(v.Types) && !v.exclusive; typ++ {
			v.Types[typ].Resources[v.whole], v.actual[typ][v.whole] = 1, 1
		}
		v.exclusive = true
	}
	b := v.Space.Bundle(resources)
	b.Allowed = need.Allowed
	if where := s.Request.Where; len(where) > 0 {
		b.Conditions = len(where[0])
		for _, g := range v.cluster.Groups {
			first := slices.IndexFunc(where, func(s model.Selector) bool { return s.Matches(g.Labels) })
			b.Preference = append(b.Preference, (len(where)-first)%(len(where)+1))
		}
	}
	return b
}
