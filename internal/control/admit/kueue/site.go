package kueue

import (
	"slices"

	"github.com/rehearse/rehearse/internal/base/input"
	spec "github.com/rehearse/rehearse/internal/read/kueue"
)

// site is the queues and cohorts of one run.
type site struct {
	*spec.Site
	queues []*queue
	byName map[string]*queue

	cells      []cellName
	byResource [][]cell
}

type cellName struct{ flavor, resource string }

func newSite(given *spec.Site) (*site, error) {
	s := &site{Site: given, byName: map[string]*queue{}}
	s.numberCells()
	cohorts := map[string]*member{}
	for _, c := range given.Cohorts {
		cohorts[c.Name] = s.newMember(c)
	}
	var all []*member
	adopt := func(m *member, parent string) {
		all = append(all, m)
		if parent == "" {
			return
		}
		if cohorts[parent] == nil { // a cohort needs no object
			cohorts[parent] = s.newMember(&spec.Member{Name: parent, Weight: 1})
			all = append(all, cohorts[parent])
		}
		m.parent = cohorts[parent]
		m.parent.children = append(m.parent.children, m)
	}
	for _, c := range given.Cohorts {
		if parent := cohorts[c.Parent]; parent != nil && cohorts[c.Name].leadsTo(parent) {
			return nil, input.Errorf("Cohort %s is below itself", c.Name).At(c.File, 0).Fix("check its parents")
		}
		adopt(cohorts[c.Name], c.Parent)
	}
	for _, written := range given.Queues {
		q := s.newQueue(written)
		s.queues, s.byName[q.name] = append(s.queues, q), q
		adopt(q.member, written.Parent)
	}
	for _, m := range all {
		if m.parent == nil {
			m.sumQuotas()
			m.findCapacity()
		}
	}
	for _, q := range s.queues {
		q.tree = q.root().treeAmong(s.queues)
	}
	return s, nil
}

func (s *site) numberCells() {
	var resources []string
	for _, m := range slices.Concat(s.Queues, s.Cohorts) {
		for _, group := range m.Groups {
			for _, flavor := range group.Flavors {
				for _, resource := range group.Resources {
					if !slices.Contains(resources, resource) {
						resources, s.byResource = append(resources, resource), append(s.byResource, nil)
					}
					if s.cellOf(flavor.Name, resource) < 0 {
						at := slices.Index(resources, resource)
						s.byResource[at] = append(s.byResource[at], cell(len(s.cells)))
						s.cells = append(s.cells, cellName{flavor.Name, resource})
					}
				}
			}
		}
	}
}

func (s *site) cellOf(flavor, resource string) cell {
	return cell(slices.Index(s.cells, cellName{flavor, resource}))
}

// newMember leaves its own quota in quota, and its lending limit in kept, for sumQuotas.
func (s *site) newMember(written *spec.Member) *member {
	n, unbounded := len(s.cells), []units{spec.Unbounded}
	m := &member{
		name: written.Name, weight: written.Weight, quota: make([]units, n), used: make([]units, n),
		capacity: make([]units, n), kept: slices.Repeat(unbounded, n), borrowingLimit: slices.Repeat(unbounded, n),
	}
	for _, group := range written.Groups {
		for _, flavor := range group.Flavors {
			for _, resource := range group.Resources {
				if q, given := flavor.Quotas[resource]; given {
					c := s.cellOf(flavor.Name, resource)
					m.quota[c], m.kept[c], m.borrowingLimit[c] = q.Nominal, q.LendingLimit, q.BorrowingLimit
				}
			}
		}
	}
	return m
}

func (m *member) sumQuotas() {
	for _, child := range m.children {
		child.sumQuotas()
		m.height = max(m.height, child.height+1)
		for c := range m.quota {
			m.quota[c] = min(m.quota[c]+child.quota[c]-child.kept[c], spec.Unbounded)
		}
	}
	for c, lendingLimit := range m.kept {
		m.kept[c] = max(0, m.quota[c]-lendingLimit)
	}
}

// findCapacity needs nothing to be used.
func (m *member) findCapacity() {
	for c := range m.capacity {
		m.capacity[c] = m.free(cell(c))
	}
	for _, child := range m.children {
		child.findCapacity()
	}
}

// tree is the queues under one root, which share quota.
type tree struct {
	queues []*queue
	// waking is set while its parked jobs are about to be tried again. evicting counts the victims yet to leave.
	waking   bool
	evicting int
}

func (m *member) treeAmong(queues []*queue) *tree {
	t := &tree{}
	for _, q := range queues {
		if q.root() != m {
			continue
		}
		if q.tree != nil {
			return q.tree
		}
		t.queues = append(t.queues, q)
	}
	return t
}
