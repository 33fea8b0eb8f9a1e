package local

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/rehearse/rehearse/internal/base/input"
)

// devices deals GPUs out to trials, so that no two share one.
type devices struct {
	free []string
	each int // 0 if GPUs are not dealt out
}

// newDevices uses the listed GPUs, or else those of the machine if trials ask
// for any. With a list, a trial that asks for none gets one.
func newDevices(listed []string, each int) (devices, error) {
	switch {
	case len(listed) > 0:
		each = max(each, 1)
	case each > 0:
		listed = machineGPUs()
	}
	if len(listed) == 0 {
		return devices{}, nil
	}
	if slices.Contains(listed, "") || len(slices.Compact(slices.Sorted(slices.Values(listed)))) < len(listed) {
		return devices{}, input.Errorf("the list of GPUs %q has an empty or repeated entry", strings.Join(listed, ","))
	}
	if len(listed) < each {
		return devices{}, input.Errorf("a trial needs %d GPUs, and only %d are available", each, len(listed)).
			Fix("list more with --gpus")
	}
	return devices{slices.Clone(listed), each}, nil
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

func (d *devices) take() []string {
	taken := slices.Clone(d.free[:d.each])
	d.free = d.free[d.each:]
	return taken
}

func (d *devices) give(back []string) { d.free = append(d.free, back...) }
