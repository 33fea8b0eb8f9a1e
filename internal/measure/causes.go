package measure

import (
	"cmp"
	"encoding/json"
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
	known := waitCauses(new([model.NumCauses]float64), 1)
	if _, idle := byKey[idleKinds[noDemand].key]; idle {
		known = idleCauses(new(idleness))
	}
	*c = nil
	for _, s := range known {
		if amount, ok := byKey[s.Key]; ok {
			*c = append(*c, Share{s.Key, s.Words, amount})
			delete(byKey, s.Key)
		}
	}
	rest := len(*c)
	for key, amount := range byKey {
		*c = append(*c, Share{key, key, amount})
	}
	slices.SortFunc((*c)[rest:], func(a, b Share) int { return cmp.Compare(a.Key, b.Key) })
	return nil
}

const secondsPerHour = 3600

// waitCauses counts in units of the given number of seconds.
func waitCauses(jobSeconds *[model.NumCauses]float64, unit float64) Causes {
	c := make(Causes, len(jobSeconds))
	for cause := range model.NumCauses {
		c[cause] = Share{cause.Key(), cause.String(), jobSeconds[cause] / unit}
	}
	return c
}

func idleCauses(gpuSeconds *idleness) Causes {
	c := make(Causes, len(gpuSeconds))
	for i, kind := range idleKinds {
		c[i] = Share{kind.key, kind.words, gpuSeconds[i] / secondsPerHour}
	}
	return c
}
