package study

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/base/outdir"
	"github.com/rehearse/rehearse/internal/base/version"
	"github.com/rehearse/rehearse/internal/model/random"
	"github.com/rehearse/rehearse/internal/study/scenario"
)

// A comparison keeps its runs in a folder under --out: one file that says which
// comparison it is, and one for each finished run. Shards may share the folder.
//
// Every version up to storeVersion is read. The version also rises when a figure is defined anew, since
// builds with no stamp have no other way to tell their runs apart. Version 2 redefines fragmentation.
const (
	storeDir     = "runs"
	headerName   = "sweep.json"
	storeFormat  = "rehearse-sweep"
	storeVersion = 2
)

type header struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	// Rehearse is the build that made the runs. Another may give other results.
	Rehearse    string                 `json:"rehearse"`
	Fingerprint string                 `json:"fingerprint"`
	Axes        []Axis                 `json:"varied"`
	Seeds       []random.Seed          `json:"seeds"`
	Shards      int                    `json:"shards"`
	OwnSeeds    map[string]random.Seed `json:"own_seeds,omitempty"`
}

// savedRun repeats the fingerprint, since shards that share a folder cannot all
// check its header before they write.
type savedRun struct {
	Fingerprint string `json:"fingerprint"`
	Run
	// PolicyNotes is Result.PolicyNotes, which a result's own JSON leaves out.
	PolicyNotes []string `json:"policy_notes,omitempty"`
}

type store struct {
	dir string
	header
}

func (s *Sweep) fingerprint(c *Comparison) (string, error) {
	hash := sha256.New()
	fmt.Fprintln(hash, version.String(), storeVersion)
	if err := json.NewEncoder(hash).Encode(c.Runs); err != nil {
		return "", err
	}
	for _, p := range s.Base.Custom().More {
		fmt.Fprintf(hash, "%q\n", p.Command)
	}
	for _, setting := range s.Fixed {
		fmt.Fprintf(hash, "%q\n", setting.Key)
	}
	// Every file is named by the first choice or by one that differs from it in one key.
	choices := []Choice{c.Runs[0].Settings}
	for _, a := range s.Axes {
		for _, value := range a.Values[1:] {
			if s.variesFiles(a) || scenario.Defaults().Find(a.Key).NamesFile() {
				choice := maps.Clone(choices[0])
				choice[a.Key] = value
				choices = append(choices, choice)
			}
		}
	}
	for _, choice := range choices {
		sum, err := s.Scenario(choice, s.Seeds[0]).Fingerprint()
		if err != nil {
			return "", err
		}
		fmt.Fprintln(hash, sum)
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}

// readStore returns the store under an --out folder, or nil if it has none.
func readStore(out string) (*store, error) {
	s := &store{dir: filepath.Join(out, storeDir)}
	path := filepath.Join(s.dir, headerName)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, input.Errorf("%v", err).Fix("give another folder")
	}
	err = json.Unmarshal(data, &s.header)
	switch {
	case err != nil || s.Format != storeFormat || len(s.Seeds) == 0 || s.Shards < 1 || s.Version < 1:
		return nil, input.Errorf("this is not a file that Rehearse wrote, or it is damaged").At(path, 0).
			Fix("use another folder")
	case s.Version > storeVersion:
		return nil, input.Errorf("these runs are from a newer version").At(path, 0).Fix("upgrade Rehearse")
	}
	return s, nil
}

// setAside moves the runs that another version made to a new --out folder within out, so that they
// are neither lost nor mixed with this version's. It returns that folder, or "" if it moved nothing.
func setAside(out string) (string, error) {
	old, err := readStore(out)
	if err != nil || old == nil || old.isOfThisBuild() {
		return "", err
	}
	// Shards that start together all choose this name, so only the first can move anything to it.
	sum := sha256.Sum256([]byte(old.Fingerprint))
	aside := filepath.Join(out, fmt.Sprintf("earlier-%x", sum[:4]))
	if err := os.MkdirAll(aside, 0o777); err != nil {
		return "", err
	}
	err = os.Rename(old.dir, filepath.Join(aside, storeDir))
	switch {
	case errors.Is(err, fs.ErrExist), errors.Is(err, fs.ErrNotExist):
		return "", checkMoved(out, aside)
	case err != nil:
		return "", err
	}
	return aside, nil
}

// checkMoved is for runs that could not be set aside. That is well only if another shard has done it.
func checkMoved(out, aside string) error {
	left, err := readStore(out)
	if err != nil || left == nil || left.isOfThisBuild() {
		return err
	}
	return input.Errorf("another version of Rehearse made these runs, and %s holds an earlier set of them", aside).
		At(left.dir, 0).Fix("give --out another folder, or delete one of the two")
}

// openStore prepares an --out folder for a comparison. It replaces the runs of
// another only if that was whole and finished, like any other result.
func openStore(ctx context.Context, out string, h header) (*store, error) {
	old, err := readStore(out)
	if err != nil {
		return nil, err
	}
	if old != nil && old.Fingerprint != h.Fingerprint {
		c, err := gather([]*store{old})
		if err != nil || old.Shards > 1 || h.Shards > 1 {
			return nil, input.Errorf("this folder holds shards or unfinished runs of a comparison with %s",
				old.differences(h)).At(old.dir, 0).Fix("give --out another folder, or delete this one")
		}
		for i := range c.Runs {
			if err := os.Remove(old.path(i)); err != nil {
				return nil, err
			}
		}
	}
	s := &store{filepath.Join(out, storeDir), h}
	if err := os.MkdirAll(s.dir, 0o777); err != nil {
		return nil, err
	}
	return s, writeJSON(ctx, filepath.Join(s.dir, headerName), h)
}

func writeJSON(ctx context.Context, path string, document any) error {
	return outdir.Replace(ctx, path, func(w io.Writer) error { return json.NewEncoder(w).Encode(document) })
}

func (h header) isOfThisBuild() bool {
	return h.Version == storeVersion && h.Rehearse == version.String()
}

// maker names the build that made the runs.
func (h header) maker() string {
	if h.Version < storeVersion && h.Rehearse == version.String() {
		return "an earlier " + h.Rehearse
	}
	return h.Rehearse
}

func (h header) differences(other header) string {
	if h.maker() != other.maker() {
		return fmt.Sprintf("another version of Rehearse (%s, not %s)", h.maker(), other.maker())
	}
	return "other input files, settings or seeds"
}

func (s *store) path(run int) string { return filepath.Join(s.dir, fmt.Sprintf("%06d.json", run)) }

// load fills in a run that has no result yet, if it was saved.
func (s *store) load(i int, into *Run) error {
	if into.Result != nil {
		return nil
	}
	data, err := os.ReadFile(s.path(i))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var saved savedRun
	err = json.Unmarshal(data, &saved)
	if err != nil || saved.Result == nil || saved.Fingerprint != s.Fingerprint ||
		saved.Seed != into.Seed || !maps.Equal(saved.Settings, into.Settings) {
		return input.Errorf("this is not a run of this comparison, or it is damaged").At(s.path(i), 0).
			Fix("move it away and run its shard again")
	}
	saved.Result.PolicyNotes = saved.PolicyNotes
	*into = saved.Run
	return nil
}

// save keeps a finished run, even if the command is being interrupted.
func (s *store) save(ctx context.Context, i int, r Run) error {
	return writeJSON(context.WithoutCancel(ctx), s.path(i), savedRun{s.Fingerprint, r, r.Result.PolicyNotes})
}

// Merge joins the shards in some --out folders into the comparison that one
// process would have made. baseline is as in a Sweep.
func Merge(dirs []string, baseline string) (*Comparison, error) {
	var stores []*store
	for _, dir := range dirs {
		s, err := readStore(dir)
		switch {
		case err != nil:
			return nil, err
		case s == nil:
			return nil, input.Errorf("there are no saved runs here").At(dir, 0).
				Fix("give the --out folders of `rehearse compare --shard`")
		case len(stores) > 0 && s.Fingerprint != stores[0].Fingerprint:
			return nil, input.Errorf("this shard was run with %s than %s", s.differences(stores[0].header), dirs[0]).
				At(dir, 0).Fix("run every shard with the same version, command and files")
		}
		stores = append(stores, s)
	}
	c, err := gather(stores)
	if err != nil {
		return nil, err
	}
	if !stores[0].isOfThisBuild() {
		c.MadeBy = stores[0].maker()
	}
	return c, c.sumUp(baseline)
}

// gather reads every run of a comparison from whichever store has it.
func gather(stores []*store) (*Comparison, error) {
	first := stores[0]
	c, err := (&Sweep{Axes: first.Axes, Seeds: first.Seeds, ownSeeds: first.OwnSeeds}).blank()
	if err != nil {
		return nil, err
	}
	var shards []int // of each run that is missing
	for i := range c.Runs {
		for _, s := range stores {
			if err := s.load(i, &c.Runs[i]); err != nil {
				return nil, err
			}
		}
		if c.Runs[i].Result == nil {
			shards = append(shards, i%first.Shards)
		}
	}
	missing := len(shards)
	if missing == 0 {
		return c, nil
	}
	slices.Sort(shards)
	var names []string
	for _, index := range slices.Compact(shards) {
		names = append(names, Shard{index, first.Shards}.String())
	}
	from := strings.Join(names, ", ")
	return nil, input.Errorf("%d of %d runs are missing, from shard %s", missing, len(c.Runs), from).
		Fix("give those shards' folders too, or run them again: they resume where they stopped")
}
