package model

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Strategy says how the bundles of a gang share nodes.
type Strategy uint8

// The strategies, with Ray's meanings.
const (
	Pack         Strategy = iota // fill one node, then spill to the next
	Spread                       // a node each while there are enough, then share
	StrictPack                   // all on one node
	StrictSpread                 // a node each
)

// StrategyNames lists the spelling of each Strategy, in order.
var StrategyNames = []string{Pack: "PACK", Spread: "SPREAD", StrictPack: "STRICT_PACK", StrictSpread: "STRICT_SPREAD"}

func (s Strategy) String() string { return StrategyNames[s] }

// Bundle is Count equal sets of resources, none of which can span nodes.
type Bundle struct {
	Resources
	Count int
	// Where is as a Request's, and holds besides that one. It is for a gang whose parts want different nodes.
	Where []Selector `json:",omitzero"`
	// Pod is nil if there is nothing to say.
	Pod *Pod `json:",omitzero"`
}

// AcceptsLabels reports whether a node with these labels meets the bundle's own Where.
func (b *Bundle) AcceptsLabels(labels map[string]string) bool { return meetsOne(b.Where, labels) }

// Request is what a job needs in order to run: a gang of bundles, placed whole
// or not at all. Jobs that ask for the same thing share one Request, which is
// never changed afterwards; see Requests.
type Request struct {
	Bundles  []Bundle
	Strategy Strategy
	// Models lists the accepted GPU models, compared without case. Empty means
	// any. Bundles without GPUs ignore it.
	Models []string
	// Where lists alternatives, of which a node must meet one. Empty means any.
	Where []Selector
	// Exclusive jobs take only idle nodes and keep others off them.
	Exclusive bool
	// Total marks the single bundle of a trace that records only a job's sum
	// over all nodes. It is cut into node-sized bundles once the cluster is known.
	Total bool
	// Group marks a gang that was declared as one, even if it has one bundle:
	// Ray's autoscalers treat placement groups and tasks differently.
	Group bool
}

// Size returns the number of bundles in the gang.
func (r *Request) Size() int {
	n := 0
	for i := range r.Bundles {
		n += r.Bundles[i].Count
	}
	return n
}

// WithSize returns a request of one kind of bundle with another number of them.
func (r *Request) WithSize(size int) Request {
	resized := *r
	resized.Bundles = []Bundle{r.Bundles[0]}
	resized.Bundles[0].Count = size
	return resized
}

// GPU returns the GPUs of all bundles together.
func (r *Request) GPU() Amount {
	var sum Amount
	for i := range r.Bundles {
		sum += r.Bundles[i].GPU * Amount(r.Bundles[i].Count)
	}
	return sum
}

// Sum returns the resources of all bundles together.
func (r *Request) Sum() Resources {
	var sum Resources
	for _, b := range r.Bundles {
		n := Amount(b.Count)
		sum.CPU += b.CPU * n
		sum.GPU += b.GPU * n
		sum.Memory += b.Memory * Bytes(b.Count)
		for _, named := range b.Named {
			sum = sum.WithNamed(named.Name, sum.NamedAmount(named.Name)+named.Amount*n)
		}
	}
	return sum
}

// AcceptsModel reports whether the job can run on GPUs of the given model.
func (r *Request) AcceptsModel(model string) bool {
	for one := range strings.SplitSeq(model, "|") {
		if slices.ContainsFunc(r.Models, func(m string) bool { return strings.EqualFold(m, one) }) {
			return true
		}
	}
	return len(r.Models) == 0
}

// AcceptsLabels reports whether a node with these labels meets Where.
func (r *Request) AcceptsLabels(labels map[string]string) bool { return meetsOne(r.Where, labels) }

func meetsOne(where []Selector, labels map[string]string) bool {
	return len(where) == 0 || slices.ContainsFunc(where, func(s Selector) bool { return s.Matches(labels) })
}

// Ruled reports whether other pods can keep any of the bundles off a node that has room.
func (r *Request) Ruled() bool {
	return slices.ContainsFunc(r.Bundles, func(b Bundle) bool { return b.Pod.Ruled() })
}

// String describes the request to a user, as in "2 x (8 GPU, 64 CPU) on A100".
func (r *Request) String() string {
	parts := make([]string, len(r.Bundles))
	for i, b := range r.Bundles {
		parts[i] = b.String()
		if r.Size() > 1 {
			parts[i] = fmt.Sprintf("%d x (%s)", b.Count, parts[i])
		}
	}
	s := strings.Join(parts, " + ")
	if r.Size() > 1 && r.Strategy != Pack {
		s += " " + r.Strategy.String()
	}
	if len(r.Models) > 0 {
		s += " on " + strings.Join(r.Models, " or ")
	}
	return s
}

// Requests hands out one pointer for each distinct Request. The zero value is
// ready to use. Intern builds a key on each call, so a reader's hot loop should
// put its own small cache in front.
type Requests struct {
	byKey map[string]*Request
	key   []byte
}

// Intern returns the shared Request equal to r. It keeps r's slices.
func (rs *Requests) Intern(r Request) *Request {
	k := rs.key[:0]
	number := func(n int64) { k = append(strconv.AppendInt(k, n, 36), ',') }
	text := func(s string) {
		number(int64(len(s)))
		k = append(k, s...)
	}
	for _, b := range r.Bundles {
		for _, n := range []int64{int64(b.CPU), int64(b.Memory), int64(b.GPU), int64(b.Count), int64(len(b.Named))} {
			number(n)
		}
		for _, n := range b.Named {
			text(n.Name)
			number(int64(n.Amount))
		}
		if b.Pod != nil || len(b.Where) > 0 {
			k = fmt.Appendf(k, "%p%q", b.Pod, b.Where)
		}
	}
	k = append(k, '|', byte(r.Strategy))
	for _, flag := range []bool{r.Exclusive, r.Total, r.Group} {
		k = strconv.AppendBool(k, flag)
	}
	for _, m := range r.Models {
		text(m)
	}
	if len(r.Where) > 0 {
		k = fmt.Appendf(k, "|%q", r.Where)
	}
	rs.key = k
	if shared, ok := rs.byKey[string(k)]; ok {
		return shared
	}
	if rs.byKey == nil {
		rs.byKey = map[string]*Request{}
	}
	shared := r
	rs.byKey[string(k)] = &shared
	return &shared
}
