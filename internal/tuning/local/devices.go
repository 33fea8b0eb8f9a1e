package local

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/base/plural"
	"github.com/rehearse/rehearse/internal/model"
)

// devices deals GPUs out to trials. Two share one only if it was listed twice.
type devices struct {
	free  []seat
	dealt bool
}

// seat is the GPUs of one trial, which are all different.
type seat struct {
	gpus []string
	// share is how much of them is the trial's own, in all, or 0 if no other seat has any of them.
	share model.Amount
}

// newDevices uses the listed GPUs, or else those of the machine if trials ask
// for any. With a list, a trial that asks for none gets one.
func newDevices(listed []string, each, parallel int) (devices, error) {
	switch {
	case len(listed) > 0:
		each = max(each, 1)
	case each > 0:
		listed = machineGPUs()
	}
	if len(listed) == 0 {
		return devices{}, nil
	}
	if slices.Contains(listed, "") {
		return devices{}, input.Errorf("the list of GPUs %q has an empty entry", strings.Join(listed, ","))
	}
	var distinct []string
	room := map[string]int{}
	for _, gpu := range listed {
		if room[gpu] == 0 {
			distinct = append(distinct, gpu)
		}
		room[gpu]++
	}
	if len(distinct) < each {
		return devices{}, input.Errorf("a trial needs %s, and has only %d to choose from",
			plural.Of(each, "GPU"), len(distinct)).
			Fix("list more with --gpus")
	}
	seats := makeSeats(distinct, room, each, parallel)
	setShares(seats)
	return devices{free: seats, dealt: true}, nil
}

// makeSeats uses up room. Taking the GPUs that have most left spreads the trials, and makes the most seats.
func makeSeats(gpus []string, room map[string]int, each, most int) (seats []seat) {
	for len(seats) < most {
		order := slices.Clone(gpus)
		slices.SortStableFunc(order, func(a, b string) int { return room[b] - room[a] })
		if room[order[each-1]] == 0 {
			break
		}
		for _, gpu := range order[:each] {
			room[gpu]--
		}
		seats = append(seats, seat{gpus: order[:each]})
	}
	return seats
}

func setShares(seats []seat) {
	users := map[string]model.Amount{}
	for _, s := range seats {
		for _, gpu := range s.gpus {
			users[gpu]++
		}
	}
	for i := range seats {
		s := &seats[i]
		for _, gpu := range s.gpus {
			s.share += model.One / users[gpu]
		}
		if s.share == model.One*model.Amount(len(s.gpus)) {
			s.share = 0
		}
	}
}

func machineGPUs() []string {
	list, set := os.LookupEnv("CUDA_VISIBLE_DEVICES")
	if !set {
		ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
		defer cancel()
		out, err := exec.CommandContext(ctx, "nvidia-smi", "--query-gpu=index", "--format=csv,noheader").Output()
		if err != nil {
			return nil
		}
		list = string(out)
	}
	// To CUDA, -1 ends the list.
	gpus := strings.Fields(strings.ReplaceAll(list, ",", " "))
	if end := slices.Index(gpus, "-1"); end >= 0 {
		return gpus[:end]
	}
	return gpus
}

func (d *devices) take() seat {
	if !d.dealt {
		return seat{}
	}
	taken := d.free[0]
	d.free = d.free[1:]
	return taken
}

func (d *devices) give(back seat) {
	if d.dealt {
		d.free = append(d.free, back)
	}
}
