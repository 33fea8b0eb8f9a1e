package assemble

import (
	"cmp"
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
	least       []size // what it had on each however it is cut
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

func (l *timeline) add(use []size, y *stay, more size) {
	first, end := l.span(y)
	for i := first; i < end; i++ {
		use[i] = use[i].plus(more, 1)
	}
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

// timelines is the timeline of each node, by its name.
type timelines map[string]*timeline

// cutToOwnNodes finds cuts with which the jobs that ran on several nodes fit on those, beside the
// jobs that ran there meanwhile.
func (s *settler) cutToOwnNodes() {
	gangs, lines := s.gangs()
	if len(gangs) == 0 {
		return
	}
	s.fill(lines, gangs)
	if slices.ContainsFunc(gangs, func(y *stay) bool { return !lines.fits(y) }) {
		lines.deal(gangs)
	}
	uneven := 0
	for _, y := range gangs {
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

// deal cuts each gang in its turn as evenly as there is room, as Slurm deals out tasks, and
// then mends what is left. It may miss a cut that exists.
func (lines timelines) deal(gangs []*stay) {
	slices.SortStableFunc(gangs, func(a, b *stay) int { return cmp.Compare(a.from, b.from) })
	repeat(gangs, lines.narrow)
	for _, y := range gangs {
		lines.move(y, y.least)
	}
	for _, y := range gangs {
		if y.held() != y.sum {
			lines.cutAnew(y)
		}
		if y.held() != y.sum { // its nodes are too small for any cut
			lines.move(y, y.even)
		}
	}
	repeat(gangs, func(y *stay) bool { return !lines.fits(y) && lines.cutAnew(y) })
	// An uneven cut binds a what-if too, so only those stay that are needed and that help.
	var futile []*stay
	for _, y := range gangs {
		if lines.hasRoom(y, y.even) {
			lines.move(y, y.even)
		} else if !lines.fits(y) && lines.couldHold(y.names, y.even) {
			futile = append(futile, y)
		}
	}
	for _, y := range futile {
		lines.move(y, y.even)
	}
}

// repeat applies a step to each gang until it changes none.
// The passes are bounded, since gangs can push one another back and forth.
func repeat(gangs []*stay, step func(*stay) (changed bool)) {
	const passes = 8
	for range passes {
		changed := false
		for _, y := range gangs {
			changed = step(y) || changed
		}
		if !changed {
			return
		}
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
	y := &stay{position: position, names: nodes, even: evenParts(j.Request), sum: sumOf(j.Request)}
	if !s.Workload.Retimed() { // otherwise the jobs beside it are not the real ones
		y.from, y.to = j.Recorded().Start, j.RecordedEnd()
		if j.Recorded().Fate == model.StillRunning {
			y.to = model.Never
		}
	}
	if len(j.Request.Bundles) > 1 {
		y.joinPartsOfOneNode()
	}
	y.parts, y.least = y.even, slices.Clone(y.even)
	// The parts of a heterogeneous job differ in more than an odd GPU, and are recorded.
	stated := slices.ContainsFunc(y.even, func(part size) bool { return !slices.Equal(part[1:], y.even[0][1:]) })
	if n := len(y.names); n > 1 && !stated {
		y.least = slices.Repeat([]size{leastPart(y.sum, n)}, n)
	}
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

// fill enters in the timelines the gangs, and the jobs of one node that ran beside them.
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
			l.pinned[first] = l.pinned[first].plus(y.least[i], 1)
			l.pinned[end] = l.pinned[end].plus(y.least[i], -1)
		}
	}
	for _, l := range lines {
		for i := 1; i < len(l.instants); i++ {
			l.held[i], l.pinned[i] = l.held[i].plus(l.held[i-1], 1), l.pinned[i].plus(l.pinned[i-1], 1)
		}
	}
}

func (y *stay) held() (sum size) {
	for _, part := range y.parts {
		sum = sum.plus(part, 1)
	}
	return sum
}

// narrow raises the least that a job had on each node to what its other nodes had no room for.
// It reports whether any rose.
func (lines timelines) narrow(y *stay) (rose bool) {
	rooms, all := make([]size, len(y.names)), size{}
	for i, name := range y.names {
		l := lines[name]
		rooms[i] = l.room(l.pinned, y, y.least[i])
		for k := range all {
			rooms[i][k] = min(rooms[i][k], y.sum[k])
		}
		all = all.plus(rooms[i], 1)
	}
	if !y.sum.within(all) { // the record overfills the nodes, and so proves nothing
		return false
	}
	for i, name := range y.names {
		least := y.sum.plus(all, -1).plus(rooms[i], 1)
		for k := range least {
			least[k] = max(least[k], y.least[i][k])
		}
		if least != y.least[i] {
			lines[name].add(lines[name].pinned, y, least.plus(y.least[i], -1))
			y.least[i], rose = least, true
		}
	}
	return rose
}

func (lines timelines) fits(y *stay) bool { return lines.hasRoom(y, y.parts) }

// hasRoom reports whether a job could have another cut while all others keep theirs.
func (lines timelines) hasRoom(y *stay, parts []size) bool {
	for i, name := range y.names {
		if l := lines[name]; !parts[i].within(l.room(l.held, y, y.parts[i])) {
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

// cutAnew has a job take what is free, then what other gangs might give up, and last
// whatever its nodes have. It reports whether that moved anything.
func (lines timelines) cutAnew(y *stay) bool {
	var free, movable, whole []size
	for i, name := range y.names {
		l := lines[name]
		free, whole = append(free, l.room(l.held, y, y.parts[i])), append(whole, l.capacity)
		movable = append(movable, l.room(l.pinned, y, y.least[i]))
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
		l.add(l.held, y, parts[i].plus(y.parts[i], -1))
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
