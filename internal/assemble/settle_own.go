package assemble

import (
	"slices"

	"github.com/rehearse/rehearse/internal/model"
)

// stay is a job's real run on its own nodes.
type stay struct {
	position int
	from, to model.Time
	names    []string // of its nodes, each once
	// parts is what it is taken to have held on each node, and even what the reader made of it.
	parts, even []size
	sum         size
}

// timeline is what the record has on one node. Entry i is from instants[i] until the next.
type timeline struct {
	capacity size
	instants []model.Time
	held     []size
	pinned   []size // the part of held that no other cut could move
}

func (l *timeline) span(y *stay) (first, end int) {
	first, _ = slices.BinarySearch(l.instants, y.from)
	end, _ = slices.BinarySearch(l.instants, y.to)
	return first, end
}

// room returns what is free throughout a stay, if its own part is left out of the use.
func (l *timeline) room(use []size, y *stay, own size) size {
	peak := own
	first, end := l.span(y)
	for _, at := range use[first:end] {
		for k := range peak {
			peak[k] = max(peak[k], at[k])
		}
	}
	return l.capacity.plus(peak, -1).plus(own, 1)
}

// timelines has them by the name of the node.
type timelines map[string]*timeline

// cutToOwnNodes finds cuts with which the jobs that ran on several nodes fit on those, beside the
// jobs that ran there meanwhile. The search is local, so it may miss a cut that exists.
func (s *settler) cutToOwnNodes() {
	gangs, lines := s.gangs()
	if len(gangs) == 0 {
		return
	}
	s.fill(lines, gangs)
	const passes = 8 // a pass moves a surplus on by at least one job
	for range passes {
		moved := false
		for _, y := range gangs {
			moved = lines.relieve(y) || moved
		}
		if !moved {
			break
		}
	}
	uneven := 0
	for _, y := range gangs {
		if !lines.fits(y) && lines.couldHold(y.names, y.even) { // the cut is not what overfills them
			lines.move(y, y.even)
		}
		if !slices.Equal(y.parts, y.even) {
			uneven++
		}
		s.keep(y)
	}
	if uneven > 0 {
		s.Notef("Jobs that cannot have had equal parts of their nodes (%d) are cut as evenly as those nodes, "+
			"and the jobs beside them, allowed.", uneven)
	}
}

// gangs returns the stays whose cut is open to question, and an empty timeline for each of their nodes.
func (s *settler) gangs() (gangs []*stay, lines timelines) {
	lines = timelines{}
	for i, j := range s.jobs {
		if !j.ReallyRan() || len(j.Recorded().Nodes) < 2 || s.fillsItsNodes(j) {
			continue
		}
		y := s.stayOf(i, j)
		if y == nil {
			continue
		}
		gangs = append(gangs, y)
		for _, name := range y.names {
			if lines[name] == nil {
				lines[name] = &timeline{capacity: sizeOf(s.typeOf[name].Resources)}
			}
		}
	}
	return gangs, lines
}

// fillsItsNodes reports whether a job had all the CPUs of equal nodes, and so had them to itself.
func (s *settler) fillsItsNodes(j *model.Job) bool {
	nodes, each := j.Recorded().Nodes, j.Request.Bundles[0]
	t := s.typeOf[nodes[0]]
	return t != nil && len(j.Request.Bundles) == 1 && each.CPU == t.Resources.CPU &&
		!slices.ContainsFunc(nodes, func(name string) bool { return s.typeOf[name] != t })
}

// stayOf returns nil unless the job has a known node for each bundle.
func (s *settler) stayOf(position int, j *model.Job) *stay {
	nodes := s.ownNodes(j)
	if len(nodes) != j.Request.Size() {
		return nil
	}
	y := &stay{position: position, names: nodes, even: evenParts(j.Request), sum: sizeOf(j.Request.Sum())}
	if !s.Workload.Retimed() { // otherwise the jobs beside it are not the real ones
		y.from, y.to = j.Recorded().Start, j.RecordedEnd()
		if j.Recorded().Fate == model.StillRunning {
			y.to = model.Never
		}
	}
	if len(j.Request.Bundles) > 1 {
		y.joinPartsOfOneNode()
	}
	y.parts = y.even
	return y
}

// joinPartsOfOneNode is for a heterogeneous job, whose parts may share a node.
func (y *stay) joinPartsOfOneNode() {
	names, parts, place := y.names, y.even, map[string]int{}
	y.names, y.even = nil, nil
	for i, name := range names {
		at, seen := place[name]
		if seen {
			y.even[at] = y.even[at].plus(parts[i], 1)
			continue
		}
		place[name] = len(y.names)
		y.names, y.even = append(y.names, name), append(y.even, parts[i])
	}
}

// fill enters the gangs, and the jobs that had one of their nodes and no other.
func (s *settler) fill(lines timelines, gangs []*stay) {
	stays := slices.Clone(gangs)
	for i, j := range s.jobs {
		if !j.ReallyRan() || len(j.Recorded().Nodes) != 1 || lines[j.Recorded().Nodes[0]] == nil {
			continue
		}
		if y := s.stayOf(i, j); y != nil {
			stays = append(stays, y)
		}
	}
	for _, y := range stays {
		for _, name := range y.names {
			lines[name].instants = append(lines[name].instants, y.from, y.to)
		}
	}
	for _, l := range lines {
		slices.Sort(l.instants)
		l.instants = slices.Compact(l.instants)
		l.held, l.pinned = make([]size, len(l.instants)), make([]size, len(l.instants))
	}
	// Each stay is entered as a step up and a step down, and then the steps are summed.
	for _, y := range stays {
		for i, name := range y.names {
			l := lines[name]
			first, end := l.span(y)
			l.held[first] = l.held[first].plus(y.parts[i], 1)
			l.held[end] = l.held[end].plus(y.parts[i], -1)
			l.pinned[first] = l.pinned[first].plus(y.pinned(), 1)
			l.pinned[end] = l.pinned[end].plus(y.pinned(), -1)
		}
	}
	for _, l := range lines {
		for i := 1; i < len(l.instants); i++ {
			l.held[i], l.pinned[i] = l.held[i].plus(l.held[i-1], 1), l.pinned[i].plus(l.pinned[i-1], 1)
		}
	}
}

// pinned returns what the job had on each of its nodes however it is cut.
func (y *stay) pinned() size {
	if len(y.names) == 1 {
		return y.sum
	}
	return leastPart(y.sum, len(y.names))
}

func (lines timelines) fits(y *stay) bool {
	for i, name := range y.names {
		if l := lines[name]; !y.parts[i].within(l.room(l.held, y, y.parts[i])) {
			return false
		}
	}
	return true
}

func (lines timelines) couldHold(names []string, parts []size) bool {
	for i, name := range names {
		if !parts[i].within(lines[name].capacity) {
			return false
		}
	}
	return true
}

// relieve cuts a job anew if it overfills a node, and reports whether that moved anything. The job
// takes what is free, then what other gangs might give up, and last whatever its nodes have.
func (lines timelines) relieve(y *stay) bool {
	if lines.fits(y) {
		return false
	}
	var free, movable, whole []size
	for i, name := range y.names {
		l := lines[name]
		free, whole = append(free, l.room(l.held, y, y.parts[i])), append(whole, l.capacity)
		movable = append(movable, l.room(l.pinned, y, y.pinned()))
	}
	parts, fits := cut(y.sum, free, movable, whole)
	if !fits || slices.Equal(parts, y.parts) {
		return false
	}
	lines.move(y, parts)
	return true
}

func (lines timelines) move(y *stay, parts []size) {
	for i, name := range y.names {
		l := lines[name]
		first, end := l.span(y)
		for at := first; at < end; at++ {
			l.held[at] = l.held[at].plus(parts[i], 1).plus(y.parts[i], -1)
		}
	}
	y.parts = parts
}

// keep gives a job its cut. Its nodes go in the order of its bundles, since a replay
// puts each bundle on the first of them that has room.
func (s *settler) keep(y *stay) {
	r := s.job(y.position).Request
	asRead := slices.Equal(y.parts, y.even) && len(y.parts) == r.Size()
	if asRead && slices.IsSortedFunc(y.parts, largestFirst) {
		return
	}
	order := make([]int, len(y.parts))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return largestFirst(y.parts[a], y.parts[b]) })
	j := s.edit(y.position)
	extra, record := *j.Extra, *j.Recorded()
	j.Extra, extra.Recorded, record.Nodes = &extra, &record, nil
	for _, i := range order {
		record.Nodes = append(record.Nodes, y.names[i])
	}
	if !asRead {
		j.Request = s.recut(r, y.parts)
	}
}
