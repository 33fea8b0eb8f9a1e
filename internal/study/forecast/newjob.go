package forecast

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/collect"
)

// ParseJob reads a job that is yet to be submitted, such as gpus=8,time=4h. The text is its id.
// Amounts are for the whole job, and it is taken to run for all of its time.
func ParseJob(text string) (j model.Job, err error) {
	j = model.Job{ID: text, Request: &model.Request{}, Owner: &model.Owner{}}
	var total model.Resources
	var nodes int
	var gpuModel string
	fields := map[string]func(string) error{
		"gpus": into(&total.GPU, parse.Amount), "cpus": into(&total.CPU, parse.Amount),
		"memory": into(&total.Memory, parse.Bytes), "nodes": into(&nodes, parse.Count),
		"time": into(&j.Duration, spanWithUnit), "gpu_model": into(&gpuModel, asText),
		"user": into(&j.Owner.User, asText), "account": into(&j.Owner.Account, asText),
		"qos": into(&j.Owner.QOS, asText), "partition": into(&j.Owner.Queue, asText),
	}
	for pair := range strings.SplitSeq(text, ",") {
		key, value, _ := strings.Cut(strings.TrimSpace(pair), "=")
		if fields[key] == nil {
			return j, input.Unknown("field", key, slices.Sorted(maps.Keys(fields)))
		}
		if err := fields[key](value); err != nil {
			return j, input.From(err).In(key)
		}
	}
	if j.Duration <= 0 || j.Duration >= model.Never || total.GPU+total.CPU == 0 && nodes == 0 {
		return j, input.Errorf("%s lacks a size or a time", parse.Quote(text)).Fix("write one such as gpus=8,time=4h")
	}
	j.TimeLimit = j.Duration
	if gpuModel != "" {
		j.Request.Models = []string{gpuModel}
	}
	if nodes == 0 {
		j.Request.Bundles, j.Request.Total = []model.Bundle{{Resources: total, Count: 1}}, true
		return j, collect.CheckGPU(total.GPU)
	}
	n := model.Amount(nodes)
	each := model.Resources{GPU: total.GPU / n, CPU: total.CPU / n, Memory: total.Memory / model.Bytes(n)}
	j.Request.Bundles, j.Request.Strategy = []model.Bundle{{Resources: each, Count: nodes}}, model.StrictSpread
	j.Request.Exclusive = total.GPU+total.CPU == 0 // nothing but nodes was asked for
	return j, cmp.Or(collect.CheckBundles(nodes), collect.CheckGPU(each.GPU))
}

func into[T any](field *T, read func(string) (T, error)) func(string) error {
	return func(text string) (err error) {
		*field, err = read(text)
		return err
	}
}

// spanWithUnit refuses a bare number, which is minutes to sbatch and seconds elsewhere in Rehearse.
func spanWithUnit(text string) (model.Time, error) {
	if _, err := parse.Number(text); err == nil {
		return 0, input.Errorf("%s has no unit", parse.Quote(text)).Fix("write one such as 90m or 4h")
	}
	return parse.Span(text)
}

func asText(s string) (string, error) { return s, nil }

// Knows reports whether the record has a job with each of an owner's partition, account and QOS.
func (p *Present) Knows(o *model.Owner) bool {
	var queue, account, qos bool
	for i := range p.known {
		other := p.known[i].Owner
		queue = queue || other.Queue == o.Queue
		account = account || other.Account == o.Account
		qos = qos || other.QOS == o.QOS
	}
	return queue && account && qos
}

// Adopt returns the owner of a new job, completed from its user's latest job. With no
// such job, it is sent where most were: to the commonest partition, account and QOS.
func (p *Present) Adopt(o model.Owner) *model.Owner {
	var latest, commonest model.Owner
	counts := map[model.Owner]int{}
	see := func(j *model.Job) {
		place := model.Owner{Queue: j.Owner.Queue, Account: j.Owner.Account, QOS: j.Owner.QOS}
		counts[place]++
		if counts[place] > counts[commonest] {
			commonest = place
		}
		if o.User != "" && j.Owner.User == o.User {
			latest = place
		}
	}
	for i := range p.setup.Past {
		see(&p.setup.Past[i])
	}
	for i := range p.open {
		see(&p.open[i].Job)
	}
	usual := cmp.Or(latest, commonest)
	o.Queue = cmp.Or(o.Queue, usual.Queue)
	o.Account = cmp.Or(o.Account, usual.Account)
	o.QOS = cmp.Or(o.QOS, usual.QOS)
	return &o
}
