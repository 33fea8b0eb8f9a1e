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

// wants is the waiting work. Its lists last from round to round, and are mended
// for the classes that events have stirred.
type wants struct {
	byClass  []*want // by Class.ID
	sizes    map[sizeKey]*size
	allSizes []*size
	allowed  map[string][]bool
	rounds   uint64         // how many times the work has been shown
	waiting  []*want        // the classes shown in this round, oldest first
	gangs    []*want        // those that are groups, oldest first; the Situation's Groups are the first of them
	unsure   []*want        // those to explain afresh, in no order, and those that have just left
	tasks    []decide.Shape // the classes that are no group, as the Situation's Demands

	stirred   []*engine.Class // since the last round
	isStirred []bool          // by Class.ID
	holdsSeen uint64          // Fleet.HoldChanges at the last round
}

// want is a class of waiting jobs, in the rules' terms.
type want struct {
	// What each review reads comes first, to share lines of the cache.
	class    *engine.Class
	size     *size
	unit     int // bundles to a job, as the rules count them
	admitted int // 0 if it is in no list
	isGroup  bool

	isUnsure  bool // it is in that list
	explained bool // the engine has been given told
	told      stop
	limit     *limit // the one that stops it, or nil

	// These are of the present round.
	seen    bool  // the rules saw it; for tasks, set only if the cap on demand hid some
	unmet   int   // bundles left without room
	soldOut []int // types that were chosen for it and could not be had

	bundle *decide.Bundle // its first
	oldest uint64         // the Generation of its first job
	group  decide.Group

	needsCompany bool // some bundle of it does, on some type
}

// size stands for the wants whose bundles ask for the same resources and fit the same
// types, and which the same nodes therefore help and the same limits stop.
type size struct {
	units   []decide.Shape     // of one such want
	fits    []bool             // by group: it holds at least one of the bundles
	asks    decide.ResourceSet // what every one of the bundles asks for
	waiting int                // how many such wants are in the lists

	// These are of the round in which each was last worked out.
	helped              bool            // a node that fits is on its way
	obstacle            decide.Obstacle // what keeps unmet bundles from getting nodes
	stop                stop            // obstacle in words, which most rounds repeat
	helpedIn, stoppedIn uint64
}

type sizeKey struct {
	fits string
	asks decide.ResourceSet
}

// owner returns the want that a bundle belongs to, or nil for one of request_resources.
func (ws *wants) owner(b *decide.Bundle) *want {
	if b.Tag == 0 {
		return nil
	}
	return ws.byClass[b.Tag-1]
}

// stir notes that a class may have gained or lost admitted jobs.
func (ws *wants) stir(class *engine.Class) {
	is := dense.At(&ws.isStirred, class.ID())
	if !*is {
		*is = true
		ws.stirred = append(ws.stirred, class)
	}
}

// doubt has a class explained afresh in this round.
func (ws *wants) doubt(w *want) {
	if !w.isUnsure {
		w.isUnsure = true
		ws.unsure = append(ws.unsure, w)
	}
}

// showWork puts the admitted jobs in the Situation.
func (v *view) showWork(f engine.Fleet) {
	v.rounds++
	if v.holdsSeen != f.HoldChanges() { // no event says for which classes
		v.holdsSeen = f.HoldChanges()
		for class := range f.Demand {
			v.stir(class)
		}
		for _, w := range v.waiting {
			v.stir(w.class)
		}
	}
	v.mendLists()
	v.showEssentials()

	v.Demands = v.tasks
	v.Groups = v.Groups[:0]
	room := v.rules.groupsSeen
	for _, w := range v.gangs {
		if room == 0 {
			break
		}
		w.group.Count = min(w.admitted, room)
		room -= w.group.Count
		v.Groups = append(v.Groups, w.group)
	}
}

func (v *view) showEssentials() {
	for typ := range v.Types {
		essential := decide.AllResources
		for _, s := range v.allSizes {
			if s.waiting > 0 && s.fits[typ] {
				essential &= s.asks
			}
		}
		v.Types[typ].Essential = essential
	}
}

// mendLists brings the stirred classes up to date. One that has another first job
// leaves the lists and enters them again.
func (v *view) mendLists() {
	var leaving, entering []*want
	for _, class := range v.stirred {
		v.isStirred[class.ID()] = false
		w, first := *dense.At(&v.byClass, class.ID()), class.First()
		if w == nil && first == nil {
			continue
		}
		w = v.wantOf(class)
		stays := w.admitted > 0 && first != nil && w.oldest == first.Generation()
		if w.admitted > 0 && !stays {
			leaving = append(leaving, w)
			w.size.waiting--
		}
		if first != nil && !stays {
			entering = append(entering, w)
			w.size.waiting++
		}
		if stays && !w.isGroup && w.admitted != class.Admitted() {
			at, _ := slices.BinarySearchFunc(v.tasks, decide.Shape{Bundle: w.bundle}, v.taskOrder)
			v.tasks[at].Count = class.Admitted()
		}
		w.admitted, w.explained = class.Admitted(), false
		v.doubt(w)
	}
	v.stirred = v.stirred[:0]

	tasks, gangs := byKind(leaving)
	v.waiting = without(v.waiting, leaving, oldestFirst)
	v.tasks = without(v.tasks, tasks, v.taskOrder)
	v.gangs = without(v.gangs, gangs, oldestFirst)
	for _, w := range entering {
		w.oldest = w.class.First().Generation()
	}
	tasks, gangs = byKind(entering)
	v.waiting = with(v.waiting, entering, oldestFirst)
	v.tasks = with(v.tasks, tasks, v.taskOrder)
	v.gangs = with(v.gangs, gangs, oldestFirst)
}

func byKind(list []*want) (tasks []decide.Shape, gangs []*want) {
	for _, w := range list {
		if w.isGroup {
			gangs = append(gangs, w)
		} else {
			tasks = append(tasks, decide.Shape{Bundle: w.bundle, Count: w.admitted})
		}
	}
	return tasks, gangs
}

func oldestFirst(a, b *want) int { return cmp.Compare(a.oldest, b.oldest) }

func (v *view) taskOrder(a, b decide.Shape) int {
	if v.InV2Order {
		if order := decide.V2Order(a, b); order != 0 {
			return order
		}
	}
	return oldestFirst(v.owner(a.Bundle), v.owner(b.Bundle))
}

// without takes some of its members, which it sorts, out of a list that is in a strict order.
func without[T any](list, gone []T, order func(a, b T) int) []T {
	slices.SortFunc(gone, order)
	kept, rest := list[:0], list
	for _, g := range gone {
		at, _ := slices.BinarySearchFunc(rest, g, order)
		kept = append(kept, rest[:at]...)
		rest = rest[at+1:]
	}
	return append(kept, rest...)
}

// with merges new members, which it sorts, into a list that is in order.
func with[T any](list, added []T, order func(a, b T) int) []T {
	slices.SortFunc(added, order)
	end := len(list) // of those that are yet to make way
	list = append(list, added...)
	for i, a := range slices.Backward(added) {
		at, _ := slices.BinarySearchFunc(list[:end], a, order)
		copy(list[at+i+1:], list[at:end])
		list[at+i] = a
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
	w.group = v.Space.Group(shape.Request.Strategy, bundles)
	w.needsCompany = slices.ContainsFunc(shape.Parts, needsCompany)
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
	asks := decide.AllResources
	for _, s := range units {
		asks &= s.Asks()
		for typ := range v.Types {
			fitsDeclared := s.Fits(typ, v.Types[typ].Resources)
			declared = append(declared, fitsDeclared)
			fits[typ] = fits[typ] || fitsDeclared || s.Fits(typ, v.actual[typ])
		}
	}
	key := sizeKey{keyOf(append(declared, fits...)), asks}
	if v.sizes[key] == nil {
		v.sizes[key] = &size{units: units, fits: fits, asks: asks}
		v.allSizes = append(v.allSizes, v.sizes[key])
	}
	return v.sizes[key]
}

// shared returns one slice for all that equal allowed. There are few, which then stay in the processor's cache.
func (ws *wants) shared(allowed []bool) []bool {
	key := keyOf(allowed)
	if ws.allowed[key] == nil {
		ws.allowed[key] = allowed
	}
	return ws.allowed[key]
}

func keyOf(marks []bool) string {
	key, _ := binary.Append(nil, binary.LittleEndian, marks) // cannot fail for a []bool
	return string(key)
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
	b.Allowed, b.Company = v.shared(need.Allowed), need.Company
	if where := s.Request.Where; len(where) > 0 {
		b.Conditions = len(where[0])
		for _, g := range v.cluster.Groups {
			first := slices.IndexFunc(where, func(s model.Selector) bool { return s.Matches(g.Labels) })
			b.Preference = append(b.Preference, (len(where)-first)%(len(where)+1))
		}
	}
	return b
}
