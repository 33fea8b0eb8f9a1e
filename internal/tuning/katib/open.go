package katib

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"math"
	"os"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/tuning/journal"
	"github.com/rehearse/rehearse/internal/tuning/store"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

func openExperiment(dataDir string, h *journal.Header, req *request, log *slog.Logger) (*experiment, error) {
	search, err := tune.New(h.Search)
	if err != nil {
		return nil, invalid(err)
	}
	if err := checkMounted(dataDir, h); err != nil {
		return nil, err
	}
	for _, note := range search.Notes {
		log.Warn(note)
	}
	root, err := openDir(dataDir, h.Name)
	if err != nil {
		return nil, err
	}
	e := &experiment{header: *h, search: search, log: log, byName: map[string]tune.ID{}, byPosition: map[int]tune.ID{}}
	e.store, err = store.Open(root)
	if err != nil {
		return nil, err
	}
	e.store.Shared, e.store.Warn = true, func(text string) { log.Warn(text) }
	if err := e.load(req); err != nil {
		e.store.Close()
		return nil, err
	}
	return e, nil
}

// openDir refuses a link in place of the experiment's directory, even one that
// stays inside the data directory.
func openDir(dataDir, name string) (*os.Root, error) {
	data, err := os.OpenRoot(dataDir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = data.Close() }()
	if err := data.Mkdir(name, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	if info, err := data.Lstat(name); err == nil && !info.IsDir() {
		return nil, input.Errorf("%s in the data directory is not a directory", name).Fix("remove it")
	}
	return data.OpenRoot(name)
}

func (e *experiment) load(req *request) error {
	held, _ := stored(req)
	replaced := errors.New("a new experiment has an old one's name")
	found, err := e.store.Load(func(old *journal.Header) error {
		switch what := old.Differs(&e.header); {
		case what == "":
			e.header = *old
			return nil
		case held == 0 && len(req.trials) == 0:
			kept := old.Prefix + journal.FileName
			e.log.Warn("a new experiment has an old one's name; the old journal is kept", "file", kept)
			return cmp.Or(e.store.KeepCopy(kept), replaced)
		default:
			return invalid(input.Errorf("the experiment was begun with another %s", what).
				Fix("restore it, or use a new name"))
		}
	}, e.apply)
	if !errors.Is(err, replaced) && (found || err != nil) {
		return err
	}
	// The random part tells our trials from those of a namesake in another
	// namespace, which Katib sends too. Ten characters are left for the number.
	const tagLength = 6
	stem := strings.TrimRight(e.header.Name[:min(len(e.header.Name), maxName-tagLength-12)], "-")
	e.header.Prefix = stem + "-" + strings.ToLower(rand.Text()[:tagLength]) + "-"
	if err := e.store.Begin(e.header); err != nil {
		return err
	}
	return e.adopt(req.trials, held)
}

// adopt takes in the trials of an experiment that is under way but has no state
// here: it ran under another image, or its pod has no volume and was restarted.
func (e *experiment) adopt(trials []wireTrial, held int) error {
	for _, wire := range trials {
		t, err := wire.decode()
		if err != nil {
			return err
		}
		_, known := e.byName[t.GetName()]
		point, ok := pointOf(t, e.search.Space)
		if ok && !known && legalName(t.GetName()) && len(e.trials) < held {
			e.add(t.GetName(), tune.Fresh(point), len(e.trials))
		}
	}
	if held > 0 {
		e.log.Warn("the experiment is under way but has no state here; adopting its trials",
			"assigned", held, "adopted", len(e.trials))
	}
	e.standIn(min(held-len(e.trials), maxBatch))
	return nil
}

// standIn adds lost trials for assignments that the controller holds but does not list, such as those
// that had no metrics. A search picks its next point by how many trials it has, and would otherwise
// repeat the last few. Their values are unknown, but no search learns from a lost trial's.
func (e *experiment) standIn(missing int) {
	if missing <= 0 || e.search.Inherits() { // a population fills its own gaps
		return
	}
	anywhere := tune.Fresh(e.search.Ask().Point)
	for range missing {
		id := len(e.trials)
		e.add(fmt.Sprint(e.header.Prefix, id), anywhere, id)
		e.end(tune.ID(id), tune.Abandoned, math.NaN())
	}
}
