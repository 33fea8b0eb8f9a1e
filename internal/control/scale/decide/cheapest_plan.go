package decide

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/model"
)

// planned is a node and what a plan has put on it.
type planned struct {
	bin
	purpose Purpose // of its first bundle
	node    *v2Node // if it is there already

	// Only new nodes have the rest.
	held     []Shape
	apart    bool // it holds a STRICT_SPREAD bundle, so it must stay its own node
	hopeful  bool // its type was chosen for work that has yet to arrive
	rivals   []Rival
	tieBreak TieBreak
}

// planMemory is the part of Cheapest's state whose memory the next round reuses.
type planMemory struct {
	order, idle []*v2Node
	spareBins   spares[planned] // for existing nodes
	trial       bin
	supply      supply           // of the nodes that may have room for a group
	saved       spares[savedBin] // the nodes that the group in hand has changed

	groupUnits sieve // the bundles of the groups that are yet to have their turn
	loose      sieve // the bundles that are in no group
	inHand     sieve // one group, or what one node holds
}

// savedBin is a node as it was before a group that may not fit.
type savedBin struct {
	node *planned
	was  planned
}

// plan is one attempt of Cheapest.
type plan struct {
	*market
	charge float64 // added to the price of every node
	nodes  []*v2Node
	// bins is the existing nodes that have room for any of the work, then the new.
	bins     []*planned
	existing int
	count    []int // by type
	// ahead is the work that comes after the list in hand. It only sways the
	// choice of type, towards nodes whose spare room will be used.
	ahead []*sieve

	unfulfilled []Shape
	stuck       []int
	outOfNodes  bool // the limit on all workers stopped a purchase
}

func (m *market) newPlan(nodes []*v2Node, charge float64) *plan {
	return &plan{market: m, charge: charge, nodes: nodes, count: slices.Clone(m.unlisted)}
}

// open makes a bin of each node that has room for any of the work. With empty,
// what runs on the nodes is left out of account.
func (p *plan) open(empty bool, work ...*sieve) {
	b, gpu := p.spareBins.get(), p.Space.Index(GPU)
	for _, n := range p.nodes {
		p.count[n.Type]++
		total, free := p.room(n.Node)
		devices := n.Devices
		if empty {
			free, devices = total, nil
		}
		b.measure(p.Space, free)
		if !slices.ContainsFunc(work, func(s *sieve) bool { return s.serves(n.Type, b.left) }) {
			continue
		}
		b.typ, b.gpu = n.Type, gpu
		b.guarded, b.hasGPUs, b.company = p.Guarded, p.empty[n.Type].hasGPUs, int(n.Company)
		b.node, b.purpose = n, ""
		b.setDevices(devices)
		p.bins = append(p.bins, b)
		b = p.spareBins.get()
	}
	p.existing = len(p.bins)
}

func (p *plan) cost() float64 {
	sum := 0.0
	for _, b := range p.bins[p.existing:] {
		sum += float64(p.price[b.typ] * p.Outlook.drag(total(b.held)))
	}
	return sum
}

// missed returns the worth of the work left out.
func (p *plan) missed() (worth float64) {
	for row, stuck := range p.stuck {
		worth += float64(p.value(p.Groups[row].Units()) * float64(stuck))
	}
	return worth + p.value(p.unfulfilled)
}

// coverRequested makes room for request_resources.
func (p *plan) coverRequested() {
	p.loose.load(p.Situation, sorted(p.Requested, p.dearestFirst), asCluster)
	p.open(true, &p.loose)
	p.coverLoose(ForRequest)
}

// coverWaiting makes room for the groups, hardest first, and then the rest in the
// order of the queue. That is the order in which work will take the new nodes, so
// room that is meant for a later job cannot be kept from an earlier one.
func (p *plan) coverWaiting() {
	p.loose.load(p.Situation, append(p.loose.list[:0], p.Demands...), asCluster)
	units := p.groupUnits.list[:0]
	starts := make([]int, len(p.Groups)) // in units
	for i := range p.Groups {
		starts[i] = len(units)
		for _, s := range p.Groups[i].Units() {
			units = append(units, Shape{s.Bundle, s.Count * p.Groups[i].Count})
		}
	}
	p.groupUnits.load(p.Situation, units, asCluster)
	p.open(false, &p.loose, &p.groupUnits)

	p.stuck = make([]int, len(p.Groups))
	p.ahead = []*sieve{&p.groupUnits, &p.loose}
	var hosts []*planned // the bins that may have room for a group
	for _, b := range p.bins {
		if p.groupUnits.serves(b.typ, b.left) {
			hosts = append(hosts, b)
		}
	}
	spent := func(b *planned) bool { return b.purpose != "" && !p.groupUnits.serves(b.typ, b.left) }
	p.takeStock(hosts)
	for _, i := range hardestFirst(p.Groups) {
		hosts = p.coverRow(i, hosts, units[starts[i]:])
		if p.stuck[i] < p.Groups[i].Count {
			hosts = slices.DeleteFunc(hosts, spent)
			p.takeStock(hosts)
		}
	}
	p.ahead = nil
	p.coverLoose(ForDemand)
}

// takeStock makes p.supply that of hosts.
func (p *plan) takeStock(hosts []*planned) {
	p.supply.reset(p.Situation, asCluster)
	for _, b := range hosts {
		p.supply.add(b.typ, b.left, 1)
	}
}

// coverRow makes room for as many of a row of groups as it can, and returns hosts with
// the nodes that it bought. It takes the row off ahead, which begins with the row's units.
func (p *plan) coverRow(row int, hosts []*planned, ahead []Shape) []*planned {
	g := &p.Groups[row]
	expect := func(groups int) {
		for i, s := range g.Units() {
			ahead[i].Count = s.Count * groups
		}
	}
	if p.supply.lacks(g.Units()) && !p.canBuyFor(g.Units()) {
		p.stuck[row] = g.Count
		expect(0)
		return hosts
	}
	units := sorted(g.Units(), p.dearestFirst)
	first := 0 // no earlier host has room for any of the row's bundles
	for n := range g.Count {
		for first < len(hosts) && !hosts[first].wants(units) {
			first++
		}
		expect(g.Count - n - 1)
		size := len(p.bins)
		covered := p.coverGroup(hosts[first:], units, g.Strategy == model.StrictSpread)
		if !covered {
			p.stuck[row] = g.Count - n
			break
		}
		hosts = append(hosts, p.bins[size:]...)
	}
	expect(0)
	return hosts
}

// coverGroup makes room for all of a list, or changes nothing.
func (p *plan) coverGroup(hosts []*planned, list []Shape, spread bool) bool {
	work, size := &p.inHand, len(p.bins)
	work.load(p.Situation, append(work.list[:0], list...), asCluster)
	p.saved.used = 0
	for _, b := range hosts {
		if work.head() == nil {
			break
		}
		if b.wants(work.list) {
			p.saved.get().keep(b)
			b.fill(work, ForGroup, spread)
		}
	}
	p.buy(work, ForGroup, spread)
	if work.head() == nil {
		return true
	}
	for _, b := range p.bins[size:] {
		p.count[b.typ]--
	}
	p.bins = p.bins[:size]
	for _, s := range p.saved.all[:p.saved.used] {
		s.restore()
	}
	return false
}

func (s *savedBin) keep(b *planned) {
	s.node = b
	s.was.set(&b.bin)
	s.was.purpose, s.was.apart = b.purpose, b.apart
	s.was.held = append(s.was.held[:0], b.held...)
}

func (s *savedBin) restore() {
	b := s.node
	b.set(&s.was.bin)
	b.purpose, b.apart = s.was.purpose, s.was.apart
	b.held = append(b.held[:0], s.was.held...)
}

// coverLoose makes room for what it can of the loose bundles.
func (p *plan) coverLoose(purpose Purpose) {
	for _, b := range p.bins {
		if p.loose.head() == nil {
			break
		}
		b.fill(&p.loose, purpose, false)
	}
	p.buy(&p.loose, purpose, false)
	p.unfulfilled = compact(p.loose.list)
}

// fill moves to the node what it can take of a list.
func (b *planned) fill(work *sieve, purpose Purpose, spread bool) {
	b.pack(work, spread, func(at, n int) {
		b.purpose, b.apart = cmp.Or(b.purpose, purpose), b.apart || spread
		work.list[at].Count -= n
		if b.node == nil {
			b.held = addShape(b.held, Shape{work.list[at].Bundle, n})
		}
	})
}

func addShape(list []Shape, s Shape) []Shape {
	if at := slices.IndexFunc(list, func(t Shape) bool { return t.Bundle == s.Bundle }); at >= 0 {
		list[at].Count += s.Count
		return list
	}
	return append(list, s)
}
