package katib

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"syscall"

	api "github.com/kubeflow/katib/pkg/apis/manager/v1beta1"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/tuning/journal"
	"github.com/rehearse/rehearse/internal/tuning/store"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

const (
	// maxBatch keeps a reply under the controller's limit of 4 MiB for all but
	// the largest search spaces.
	maxBatch = 10_000
	// maxOpen bounds memory and open files. Katib gives a service one experiment.
	maxOpen = 16
)

// service handles one call at a time, as the controller makes them.
type service struct {
	api.UnimplementedSuggestionServer // GetSuggestions is routed to suggest

	dataDir string
	prune   bool
	log     *slog.Logger

	mu   sync.Mutex
	open map[string]*experiment
}

// ValidateAlgorithmSettings implements api.SuggestionServer.
func (s *service) ValidateAlgorithmSettings(
	_ context.Context, req *api.ValidateAlgorithmSettingsRequest,
) (*api.ValidateAlgorithmSettingsReply, error) {
	header, err := describe(req.GetExperiment())
	if err == nil {
		err = validate(header, int(req.GetExperiment().GetSpec().GetMaxTrialCount()))
	}
	if err == nil {
		err = cmp.Or(checkMounted(s.dataDir, header), checkWritable(s.dataDir, header.Name))
	}
	if err != nil {
		// Under most other codes the controller takes the experiment to be valid.
		return nil, s.refuse(invalid(err))
	}
	return &api.ValidateAlgorithmSettingsReply{}, nil
}

// validate applies, beside the algorithm's own checks, those that matter only
// before an experiment starts.
func validate(h *journal.Header, maxTrials int) error {
	search, err := tune.New(h.Search)
	switch {
	case err != nil:
		return err
	case search.Inherits() && h.Search.Algorithm.Settings[tune.SettingTrialDir] == "":
		return input.Errorf("pbt needs this setting, or trials get no checkpoint directory").In(tune.SettingTrialDir)
	case maxTrials > search.Size():
		return input.Errorf("%d is more than the %d points of the grid", maxTrials, search.Size()).
			In("maxTrialCount").Fix("lower it")
	}
	return nil
}

// suggest answers GetSuggestions. It carries on past the caller's deadline,
// so that the repeat of a slow call finds its copies made.
func (s *service) suggest(req *request) (*api.GetSuggestionsReply, error) {
	header, err := describe(req.GetExperiment())
	if err != nil {
		return nil, invalid(err)
	}
	if n := req.GetCurrentRequestNumber(); n < 0 || n > maxBatch {
		return nil, invalid(input.Errorf("%d is not from 0 to %d", n, maxBatch).In("current_request_number"))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	e, err := s.experiment(header, req)
	if err != nil {
		return nil, err
	}
	reply, err := e.suggest(req)
	if err != nil {
		// Memory may now be ahead of the disk. The next call reloads.
		s.evict(header.Name)
		return nil, err
	}
	if s.prune {
		e.prune()
	}
	return reply, nil
}

func (s *service) experiment(h *journal.Header, req *request) (*experiment, error) {
	if e := s.open[h.Name]; e != nil && e.header.Differs(h) == "" {
		return e, nil
	}
	s.evict(h.Name)
	for name := range s.open {
		if len(s.open) >= maxOpen {
			s.evict(name)
		}
	}
	e, err := openExperiment(s.dataDir, h, req, s.log.With("experiment", h.Name))
	if err == nil {
		s.open[h.Name] = e
	}
	return e, err
}

func (s *service) evict(name string) {
	if e := s.open[name]; e != nil {
		e.store.Close()
		delete(s.open, name)
	}
}

func (s *service) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name := range s.open {
		s.evict(name)
	}
}

func invalid(err error) error { return status.Error(codes.InvalidArgument, err.Error()) }

// refuse logs an error and gives it a code. The controller puts a failed validation in the
// Suggestion's status, and any other error in an event of the Suggestion's before it retries.
func (s *service) refuse(err error) error {
	if isBarred(err) {
		err = explainBarred(s.dataDir, err)
	}
	s.log.Error("call refused", "error", err.Error())
	code := codes.Internal
	_, coded := status.FromError(err)
	switch {
	case coded:
		return err
	case errors.Is(err, store.ErrBusy):
		code = codes.Unavailable
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT), errors.Is(err, syscall.EFBIG):
		code = codes.ResourceExhausted
	case input.IsBad(err):
		code = codes.FailedPrecondition
	}
	return status.Error(code, err.Error())
}
