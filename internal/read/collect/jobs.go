// Package collect gathers what readers find into a workload or a cluster,
// within the limits on input and in little memory.
package collect

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/base/memory"
	"github.com/rehearse/rehearse/internal/model"
)

// Jobs builds a workload. The zero value is ready to use.
type Jobs struct {
	model.Workload
	Notes
	// Expected is roughly how many jobs there will be, or 0.
	Expected int
	// Scheduler is passed on to the document.
	Scheduler string

	requests model.Requests
	owners   map[model.Owner]*model.Owner
	ids      strings.Builder // the chunk that ids are being cut from
}

// Add appends a job, with a copy of its ID, or with number as its ID if it has none.
func (b *Jobs) Add(job model.Job, number int) error {
	if len(b.Jobs) == cap(b.Jobs) {
		if err := b.grow(); err != nil {
			return err
		}
	}
	if job.Owner == nil {
		job.Owner = model.Nobody
	}
	job.ID = b.keepID(job.ID, number)
	b.Jobs = append(b.Jobs, job)
	return nil
}

// grow makes room for more jobs, and never for more than CheckJobs allows.
func (b *Jobs) grow() error {
	const trial = 1024 // jobs to read before trusting Expected with memory
	n := len(b.Jobs)
	room := n + max(n/2, 16)
	if n >= trial && n < b.Expected {
		room = b.Expected + b.Expected/64
	}
	if err := CheckJobs(n + 1); err != nil {
		return err
	}
	b.Jobs = append(make([]model.Job, 0, min(room, jobsThatFit())), b.Jobs...)
	return nil
}

// CheckJobs refuses more jobs than the limit, or than fit in memory.
func CheckJobs(n int) error {
	switch {
	case n > input.MaxJobs:
		return input.Errorf("more jobs than the limit of %d", input.MaxJobs).Fix("split the workload")
	case n > jobsThatFit():
		return input.Errorf("more jobs than the %d that fit in memory, in %v", jobsThatFit(), memory.Current()).
			Fix("allow more memory, or split the workload")
	}
	return nil
}

func jobsThatFit() int {
	const bytesPerJob = 200 // in a run in which few jobs wait
	return int(min(memory.Current().Bytes/bytesPerJob, input.MaxJobs))
}

func (b *Jobs) keepID(id string, number int) string {
	const chunk = 64 << 10
	var digits [20]byte
	if b.ids.Cap()-b.ids.Len() < len(id)+len(digits) {
		b.ids.Reset()
		b.ids.Grow(chunk + len(id))
	}
	start := b.ids.Len()
	if id == "" {
		b.ids.Write(strconv.AppendInt(digits[:0], int64(number), 10))
	} else {
		b.ids.WriteString(id)
	}
	return b.ids.String()[start:]
}

// Request returns the shared request equal to r.
func (b *Jobs) Request(r model.Request) *model.Request { return b.requests.Intern(r) }

// Owner returns the shared owner equal to o.
func (b *Jobs) Owner(o model.Owner) *model.Owner {
	if o == *model.Nobody {
		return model.Nobody
	}
	shared, ok := b.owners[o]
	if !ok {
		if b.owners == nil {
			b.owners = map[model.Owner]*model.Owner{}
		}
		shared = new(o)
		for _, name := range []*string{&shared.Queue, &shared.User, &shared.Account, &shared.QOS, &shared.Reservation} {
			*name = strings.Clone(*name)
		}
		b.owners[*shared] = shared
	}
	return shared
}

// Skip counts one row or record whose job is left out.
func (b *Jobs) Skip(reason string, line int) { b.count(model.Skip{Reason: reason, Line: line}) }

// SkipRedundant counts one row or record that stands for no job of its own.
func (b *Jobs) SkipRedundant(reason string, line int) {
	b.count(model.Skip{Reason: reason, Line: line, Redundant: true})
}

func (b *Jobs) count(skip model.Skip) {
	i := slices.IndexFunc(b.Skipped, func(s model.Skip) bool { return s.Reason == skip.Reason })
	if i < 0 {
		i = len(b.Skipped)
		b.Skipped = append(b.Skipped, skip)
	}
	b.Skipped[i].Rows++
}

// Document returns the workload, or an error if it has no jobs.
func (b *Jobs) Document(format, file string) (*model.Document, error) {
	if len(b.Jobs) == 0 {
		cause := "the file holds no jobs"
		for _, s := range b.Skipped {
			cause += fmt.Sprintf("; %d skipped: %s", s.Rows, s.Reason)
		}
		return nil, input.Errorf("%s", cause).At(file, 0)
	}
	workload := b.Workload // a copy, so that the builder's maps can be freed
	return &model.Document{Format: format, Scheduler: b.Scheduler, Workload: &workload, Notes: b.Notes}, nil
}

// CheckGPU refuses an amount of GPUs that one bundle cannot hold.
func CheckGPU(gpu model.Amount) error {
	if gpu > model.One && gpu%model.One != 0 {
		return input.Errorf("%s GPUs is neither a whole number nor a share of one GPU", gpu).
			Fix("write a whole number, or one below 1")
	}
	return nil
}

// CheckBundles refuses a gang of no bundles or of more than the limit.
func CheckBundles(n int) error {
	if n < 1 || n > input.MaxBundles {
		return input.Errorf("a job must have from 1 to %d instances, the limit, but this has %d", input.MaxBundles, n)
	}
	return nil
}
