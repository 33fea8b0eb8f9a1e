package backend

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// with returns a backend at time 0 that has been given trials of these runtimes.
func with(t testing.TB, o Options, runtimes ...float64) *Backend {
	t.Helper()
	o.InternalClock = new(0.0)
	b, err := New(o)
	check(t, err)
	for i, runtime := range runtimes {
		check(t, b.Run(i, runtime))
	}
	return b
}

// want checks every trial, written by index as "start-end" with a missing time left out.
func want(t *testing.T, b *Backend, spans string) {
	t.Helper()
	var got []string
	for i := range b.Trials() {
		trial, _ := b.Get(i)
		text := func(at *float64) string {
			if at == nil {
				return ""
			}
			return fmt.Sprint(*at)
		}
		got = append(got, text(trial.Started)+"-"+text(trial.Ended))
	}
	if strings.Join(got, " ") != spans {
		t.Errorf("got %v, want %s", got, spans)
	}
}

func TestTheSuccessorOfAStoppedTrialStartsAtTheStop(t *testing.T) {
	b := with(t, Options{}, 100, 5)
	b.Update()
	b.Stop(0)
	b.Update()
	want(t, b, "0-1 1-")
}

func TestTheStopTimeStands(t *testing.T) {
	b := with(t, Options{}, 0.5)
	b.Stop(0)
	b.Update()
	want(t, b, "0-0")
}

func TestTheEarliestFreedSlotGoesToTheHeadOfTheQueue(t *testing.T) {
	b := with(t, Options{MaxConcurrency: 2}, 0.875, 0.25, 0.25, 9, 9)
	b.Update()
	want(t, b, "0-0.875 0-0.25 0.25-0.5 0.5- 0.875-")
}

func TestAFailedTrialCanBeFound(t *testing.T) {
	trial, found := with(t, Options{FailureRate: 1}, 3).Get(0)
	if !found || trial.Status != Failed || trial.Queued != nil {
		t.Errorf("got %+v, %v", trial, found)
	}
}

func TestResetRestoresEveryOption(t *testing.T) {
	b := with(t, Options{Seed: 7})
	before := b.State()
	check(t, b.SetOptions(Options{MaxConcurrency: 3, TimeScaling: 2, FailureRate: 0.5, CrashRate: 0.5,
		UseUpdateAsStartTime: true}))
	check(t, b.Run(0, 1))
	b.Update()
	b.Reset()
	if !reflect.DeepEqual(b.State(), before) {
		t.Errorf("got %+v, want %+v", b.State(), before)
	}
}

func TestAMillionCompletionsInOneUpdate(t *testing.T) {
	const n = 1_000_000
	b := with(t, Options{})
	for i := range n {
		if err := b.Run(i, 1.0/(1<<20)); err != nil {
			t.Fatal(err)
		}
	}
	b.Update()
	if last, _ := b.Get(n - 1); b.Counts() != (Counts{Completed: n}) || *last.Ended != float64(n)/(1<<20) {
		t.Errorf("got %+v, and the last trial is %+v", b.Counts(), last)
	}
}

func TestOnTheWallClockNothingStartsBeforeItIsQueued(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, err := New(Options{})
		check(t, err)
		check(t, b.Run(0, 1))
		time.Sleep(10 * time.Second)
		check(t, b.Run(1, 5))
		b.Stop(0) // too late to matter
		time.Sleep(2 * time.Second)
		b.Update()
		first, _ := b.Get(0)
		second, _ := b.Get(1)
		if *first.Ended != *first.Started+1 || *second.Started != *second.Queued ||
			math.Abs(b.Status().TimeRemaining[0]-3) > 1e-3 {
			t.Errorf("got %+v", b.Status())
		}
		if _, err := b.Advance(); !errors.Is(err, ErrWallClock) {
			t.Errorf("Advance gave %v", err)
		}
	})
}

func TestNewSlotsServeTheQueueFirst(t *testing.T) {
	b := with(t, Options{}, 9, 2, 2)
	b.Update()
	check(t, b.SetOptions(Options{MaxConcurrency: 2}))
	check(t, b.Run(3, 2))
	want(t, b, "0- 1- - -")
	check(t, b.SetOptions(Options{MaxConcurrency: 1}))
	for range 9 {
		b.Update()
	}
	want(t, b, "0-9 1-3 9- -")
}

func TestBadCallsChangeNothing(t *testing.T) {
	b := with(t, Options{FailureRate: 0.5}, 1, 2)
	before := b.State()
	for i, err := range []error{
		b.Run(1, 1), b.Run(5, -1), b.Run(5, math.NaN()), b.Run(5, math.Inf(1)),
		b.Insert(Trial{Index: 5, Status: Completed}), b.Insert(Trial{Index: 0, Status: Staged}),
		b.Insert(Trial{Index: 5, Status: Running, Queued: new(3.0), Started: new(2.0)}),
		b.Insert(Trial{Index: 5, Status: Staged, Started: new(0.0)}),
		b.SetOptions(Options{FailureRate: 2}), b.SetOptions(Options{MaxConcurrency: -1}),
	} {
		if err == nil {
			t.Errorf("call %d succeeded", i)
		}
	}
	if !reflect.DeepEqual(b.State(), before) {
		t.Errorf("got %+v, want %+v", b.State(), before)
	}
}

func TestAnUpdateWithNothingToDoAllocatesAndLogsNothing(t *testing.T) {
	var log bytes.Buffer
	b := with(t, Options{Logger: slog.New(slog.NewTextHandler(&log, nil))}, 1, 1e9, 1)
	b.Update()
	allocations := testing.AllocsPerRun(100, b.Update)
	if allocations > 0 || strings.Count(log.String(), "\n") != 6 ||
		!strings.Contains(log.String(), "index=0 status=COMPLETED at=1") {
		t.Errorf("%v allocations, and the log is\n%s", allocations, &log)
	}
}

func TestReadyMadeTrials(t *testing.T) {
	b, err := New(Options{TimeScaling: 10, InternalClock: new(5.0)},
		Trial{Index: 0, Status: Completed, Runtime: 2, Started: new(0.0), Ended: new(2.0)},
		Trial{Index: 1, Status: Running, Runtime: 4, Started: new(2.0), FailsAfter: new(3.5)})
	check(t, err)
	check(t, b.Insert(Trial{Index: 2, Status: Staged, Runtime: 3}))
	b.Update()
	want(t, b, "0-2 2-5.5 5.5-")
	if b.Counts() != (Counts{Running: 1, Completed: 1, Failed: 1}) {
		t.Errorf("got %+v", b.Counts())
	}
	b.Reset()
	want(t, b, "0-2 2-")
}

func TestFailureRates(t *testing.T) {
	b, early, held := with(t, Options{MaxConcurrency: 7, FailureRate: 0.2, CrashRate: 0.5}), 0, 0.0
	for i := range 10_000 {
		check(t, b.Run(i*1000-5000, 10)) // sparse and negative indices
	}
	for more := true; more; {
		more, _ = b.Advance()
	}
	for _, trial := range b.Trials() {
		if trial.Ended == nil {
			early++
		} else if trial.Status == Failed {
			held += *trial.Ended - *trial.Started
		}
	}
	crashed := b.Counts().Failed - early
	if early < 1850 || early > 2150 || crashed < 3800 || crashed > 4200 || math.Abs(held/float64(crashed)-5) > 0.2 {
		t.Errorf("%d failed at once and %d part-way, after %v in all", early, crashed, held)
	}
}

// play makes random calls.
func play(t testing.TB, b *Backend, seed uint64, first int) {
	rng := rand.New(rand.NewPCG(seed, 0))
	for i := first; i < first+200; i++ {
		if err := b.Run(i, float64(rng.IntN(12))/2); err != nil {
			t.Error(err)
		}
		switch rng.IntN(4) {
		case 0:
			b.Stop(i - rng.IntN(9))
		case 1:
			_, _ = b.Advance()
		default:
			b.Update()
		}
	}
}

func TestARestoredCopyGoesOnIdentically(t *testing.T) {
	for seed := range uint64(20) {
		b := with(t, Options{MaxConcurrency: 3, FailureRate: 0.1, CrashRate: 0.2, Seed: seed,
			UseUpdateAsStartTime: seed%2 == 0})
		play(t, b, seed, 0)
		text, err := json.Marshal(b.State())
		check(t, err)
		var s State
		check(t, json.Unmarshal(text, &s))
		twin, err := Restore(s)
		check(t, err)
		play(t, b, seed, 200)
		play(t, twin, seed, 200)
		if !reflect.DeepEqual(b.State(), twin.State()) {
			t.Fatalf("seed %d: the copy went its own way", seed)
		}
		twin.Reset()
		if !reflect.DeepEqual(twin.State(), s) {
			t.Fatalf("seed %d: the copy did not reset to the moment of copying", seed)
		}
	}
}

func TestVersion1StateIsRead(t *testing.T) {
	text, err := os.ReadFile("testdata/state_v1.json")
	check(t, err)
	var s State
	check(t, json.Unmarshal(text, &s))
	b, err := Restore(s)
	check(t, err)
	if again, _ := json.Marshal(b.State()); !bytes.Equal(again, bytes.TrimSpace(text)) {
		t.Errorf("got %s", again)
	}
	s.Version++
	if _, err := Restore(s); err == nil {
		t.Error("a later version was accepted")
	}
}

func TestConcurrentUse(t *testing.T) {
	b := with(t, Options{MaxConcurrency: 4, CrashRate: 0.1})
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() { play(t, b, uint64(i), i*200) })
		group.Go(func() { _, _ = b.Status(), b.State() })
	}
	group.Wait()
	if c := b.Counts(); c.Queued+c.Running+c.Failed+c.Completed != 1600 || c.Running > 4 {
		t.Errorf("got %+v", c)
	}
}

// BenchmarkDrain submits every trial at time 0 to ten slots, with whole runtimes
// of 1 to 20, and updates until all have completed.
func BenchmarkDrain(b *testing.B) {
	for _, n := range []int{1000, 10_000, 100_000, 1_000_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				queue, rng := with(b, Options{MaxConcurrency: 10}), rand.New(rand.NewPCG(1, 1))
				for i := range n {
					if err := queue.Run(i, float64(1+rng.IntN(20))); err != nil {
						b.Fatal(err)
					}
				}
				for queue.Counts().Completed < n {
					queue.Update()
				}
			}
		})
	}
}
