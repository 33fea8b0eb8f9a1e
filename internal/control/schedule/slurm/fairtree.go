package slurm

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
)

// fairTree is Slurm's Fair Tree: siblings are ordered by their shares over their
// usage, and a user's factor is their rank in the walk of the tree so ordered.
type fairTree struct {
	cfg      *Config
	accounts map[string]*share
	users    map[string]*share
}

// share is an account, or a user in one.
type share struct {
	name     string
	account  *share // the one above; nil for root
	children []*share
	isUser   bool
	shares   Shares

	// A user's usage is as of since, and grows at rate while it decays.
	usage, rate float64
	since       model.Time

	total, level float64 // at the last ranking
	factor       float64
}

func newFairTree(cfg *Config) (*fairTree, error) {
	root := &share{name: "root"}
	accounts := map[string]*share{"root": root, "": root}
	t := &fairTree{cfg: cfg, accounts: accounts, users: map[string]*share{}}
	for _, name := range slices.Sorted(maps.Keys(cfg.Accounts)) {
		above := name
		for depth := 0; above != "root" && above != ""; depth++ {
			above = cfg.Accounts[above].Parent
			if depth > input.MaxNesting {
				return nil, input.Errorf("the accounts above it go round in a circle").
					In("slurm.account." + name + ".parent")
			}
		}
		t.account(name)
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Users)) {
		account, user, ok := strings.Cut(name, "/")
		if !ok {
			return nil, input.Errorf("%q does not name an account and a user", name).
				Fix("write slurm.user.ACCOUNT/USER.FIELD")
		}
		t.user(account, user)
	}
	return t, nil
}

func (t *fairTree) account(name string) *share {
	if t.accounts[name] == nil {
		settings := association(t.cfg.Accounts, name)
		t.accounts[name] = t.account(settings.Parent).adopt(&share{name: name, shares: settings.Shares})
	}
	return t.accounts[name]
}

func (t *fairTree) user(account, user string) *share {
	name := cmp.Or(account, "root") + "/" + user
	if t.users[name] == nil {
		settings := association(t.cfg.Users, name)
		t.users[name] = &share{name: name, isUser: true, shares: settings.Shares, usage: settings.Usage, since: -1}
		t.account(account).adopt(t.users[name])
	}
	return t.users[name]
}

// association returns the settings of an account or a user. One that is not listed has one share.
func association(listed map[string]Association, name string) Association {
	if settings, ok := listed[name]; ok {
		return settings
	}
	return Association{Shares: 1}
}

// adopt adds a child. An account whose shares are "parent" is passed over: its
// children compete with its siblings.
func (s *share) adopt(child *share) *share {
	child.account = s
	for s.shares == ParentShares {
		s = s.account
	}
	if child.isUser || child.shares != ParentShares {
		s.children = append(s.children, child)
	}
	return child
}

// advance brings a user's usage up to an instant.
func (t *fairTree) advance(user *share, to model.Time) {
	if user.since >= 0 && to > user.since && user.usage+user.rate > 0 {
		seconds := (to - user.since).Seconds()
		kept, added := 1.0, seconds
		if halfLife := model.Time(t.cfg.DecayHalfLife).Seconds(); halfLife > 0 {
			kept = math.Exp2(-seconds / halfLife)
			added = (1 - kept) * halfLife / math.Ln2
		}
		user.usage = float64(user.usage*kept) + float64(user.rate*added)
	}
	user.since = max(user.since, to)
}

// charge changes the rate at which a user's usage grows.
func (t *fairTree) charge(user *share, at model.Time, rate float64) {
	const roundingError = 1e-6
	t.advance(user, at)
	user.rate += rate
	if user.rate < roundingError {
		user.rate = 0
	}
}

// rank sets every user's factor.
func (t *fairTree) rank(at model.Time) {
	root := t.accounts["root"]
	t.sum(root, at)
	w := walk{users: float64(len(t.users)), rank: len(t.users), next: len(t.users)}
	w.visit(root.children, false)
}

func (t *fairTree) sum(s *share, at model.Time) {
	if s.isUser {
		t.advance(s, at)
		s.total = s.usage
		return
	}
	s.total = 0
	shares := 0.0
	for _, child := range s.children {
		t.sum(child, at)
		s.total += child.total
		shares += max(0, float64(child.shares))
	}
	for _, child := range s.children {
		switch {
		case child.shares == 0:
			child.level = 0
		case child.shares == ParentShares || child.total == 0:
			child.level = math.Inf(1)
		default:
			child.level = float64(child.shares) / shares / (child.total / s.total)
		}
	}
}

type walk struct {
	users      float64
	rank, next int
}

// visit ranks siblings. Tied users share a rank, and the children of tied
// accounts are ranked together.
func (w *walk) visit(siblings []*share, tiedAbove bool) {
	slices.SortStableFunc(siblings, func(a, b *share) int {
		if a.level != b.level || a.isUser == b.isUser {
			return cmp.Compare(b.level, a.level)
		}
		if a.isUser {
			return -1
		}
		return 1
	})
	for i := 0; i < len(siblings); i++ {
		s := siblings[i]
		tied := i == 0 && tiedAbove || i > 0 && siblings[i-1].level == s.level
		if s.isUser {
			if !tied {
				w.rank = w.next
			}
			s.factor = float64(w.rank) / w.users
			w.next--
			continue
		}
		children := slices.Clip(s.children)
		for i+1 < len(siblings) && siblings[i+1].level == s.level {
			i++
			children = append(children, siblings[i].children...)
		}
		w.visit(children, tied)
	}
}
