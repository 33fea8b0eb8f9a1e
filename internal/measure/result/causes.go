package result

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/rehearse/rehearse/internal/model"
)

// Share is the part of a total that has one cause.
type Share struct {
	Key    string // in JSON and CSV
	Words  string // for people
	Amount float64
}

// Causes splits a total. It lists every cause, always in the same order, and is
// an object in JSON.
type Causes []Share

// Total returns the sum of the shares.
func (c Causes) Total() float64 {
	sum := 0.0
	for _, s := range c {
		sum += s.Amount
	}
	return sum
}

// Of returns the amount of one cause, or 0 if it is not listed.
func (c Causes) Of(key string) float64 {
	for _, s := range c {
		if s.Key == key {
			return s.Amount
		}
	}
	return 0
}

// Largest returns the shares that are not zero, largest first.
func (c Causes) Largest() Causes {
	sorted := slices.DeleteFunc(slices.Clone(c), func(s Share) bool { return s.Amount <= 0 })
	slices.SortStableFunc(sorted, func(a, b Share) int { return cmp.Compare(b.Amount, a.Amount) })
	return sorted
}

// MarshalJSON writes an object from key to amount.
func (c Causes) MarshalJSON() ([]byte, error) {
	byKey := make(map[string]float64, len(c))
	for _, s := range c {
		byKey[s.Key] = s.Amount
	}
	return json.Marshal(byKey)
}

// UnmarshalJSON reads what MarshalJSON wrote. A key that this version does not
// know keeps itself as its words.
func (c *Causes) UnmarshalJSON(data []byte) error {
	var byKey map[string]float64
	if err := json.Unmarshal(data, &byKey); err != nil {
		return err
	}
	known := WaitCauses([model.NumCauses]float64{}, 1)
	if _, idle := byKey[idleNames[IdleNoDemand].key]; idle {
		known = IdleCauses([NumIdleCauses]float64{})
	}
	*c = nil
	for _, s := range known {
		if amount, ok := byKey[s.Key]; ok {
			*c = append(*c, Share{s.Key, s.Words, amount})
			delete(byKey, s.Key)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		*c = append(*c, Share{key, key, byKey[key]})
	}
	return nil
}

// WaitCauses splits waiting, in units of the given number of job-seconds.
func WaitCauses(jobSeconds [model.NumCauses]float64, unit float64) Causes {
	c := make(Causes, len(jobSeconds))
	for cause := range model.NumCauses {
		c[cause] = Share{cause.Key(), cause.String(), jobSeconds[cause] / unit}
	}
	return c
}

// IdleCause is why a GPU is not allocated. The first four are fragmentation.
type IdleCause int

// The causes of idleness.
const (
	IdleSlivers IdleCause = iota
	IdleStranded
	IdleScattered
	IdleWrongModel
	IdleTooFew
	IdleHeldBack
	IdleClosed
	IdleNoDemand
	NumIdleCauses
)

var idleNames = [NumIdleCauses]struct{ key, words string }{
	IdleSlivers:    {"slivers", "slivers of shared GPUs"},
	IdleStranded:   {"stranded", "stranded by CPU or memory"},
	IdleScattered:  {"scattered", "too scattered for a waiting job"},
	IdleWrongModel: {"wrong_model", "wrong model for a waiting job"},
	IdleTooFew:     {"too_few", "too few for a waiting job"},
	IdleHeldBack:   {"held_back", "held back by the policy"},
	IdleClosed:     {"closed", "on closed or exclusive nodes"},
	IdleNoDemand:   {"no_demand", "no job wanted them"},
}

// IdleCauses splits idleness, in GPU-hours.
func IdleCauses(gpuSeconds [NumIdleCauses]float64) Causes {
	c := make(Causes, len(gpuSeconds))
	for cause, name := range idleNames {
		c[cause] = Share{name.key, name.words, gpuSeconds[cause] / model.Hour.Seconds()}
	}
	return c
}
