package backend

import (
	"fmt"
	"math/rand/v2"
)

// StateVersion is the version of State that this package writes.
const StateVersion = 1

// State is all that a Backend knows. It shares nothing with the Backend but the
// Logger, and can be stored as JSON.
type State struct {
	Version int     `json:"version"`
	Options Options `json:"options"`
	// Random is the state of the generator. If it is empty, Options.Seed applies.
	Random []byte  `json:"random"`
	Trials []Trial `json:"trials"`
}

// State returns a snapshot.
func (b *Backend) State() State {
	b.mu.Lock()
	defer b.mu.Unlock()
	random, _ := b.random.MarshalBinary() // it never fails
	return State{StateVersion, b.currentOptions(), random, b.trials()}
}

// Restore returns an independent backend that goes on exactly as the one that
// gave the state would have.
func Restore(s State) (*Backend, error) {
	b := &Backend{}
	if err := b.load(s); err != nil {
		return nil, err
	}
	b.initial = b.State()
	return b, nil
}

// Reset returns to the state at New or Restore: options, clock, trials and luck.
func (b *Backend) Reset() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := b.load(b.initial); err != nil {
		panic(err) // this state has been loaded before
	}
}

func (b *queue) load(s State) error {
	if s.Version != StateVersion {
		return fmt.Errorf("the state has version %d, and this program reads version %d", s.Version, StateVersion)
	}
	o := s.Options
	if err := o.complete(); err != nil {
		return err
	}
	const stream = 0x9e3779b97f4a7c15 // odd, to spread neighbouring seeds
	*b = queue{options: o, wall: o.InternalClock == nil, random: *rand.NewPCG(o.Seed*stream, stream)}
	b.index.sparse = map[int]int32{}
	if !b.wall {
		b.clock = *o.InternalClock
	}
	if len(s.Random) > 0 {
		if err := b.random.UnmarshalBinary(s.Random); err != nil {
			return fmt.Errorf("the random state is damaged: %w", err)
		}
	}
	b.options.InternalClock, b.options.Logger = nil, nil // old trials are not news
	for _, t := range s.Trials {
		if err := b.insert(t); err != nil {
			return err
		}
	}
	b.options.Logger = o.Logger
	return nil
}
