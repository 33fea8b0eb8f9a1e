package assemble

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/model"
)

// DemandSettings change how much is submitted, and where to.
type DemandSettings struct {
	Demand          float64
	Accounts, Users map[string]OwnerChange
}

const (
	accountsKey = "workload.account"
	usersKey    = "workload.user"
	everyone    = "*"
	anyModel    = "any"
	maxDemand   = "1000"
)

// Declare implements config.Section.
func (s *DemandSettings) Declare(k config.Keys) {
	k.Add("workload.demand", &s.Demand, "this many times the jobs over the same days, as copies of users' bursts").
		Default("1").Min("0").Max(maxDemand)
	const remedy = "write the name and then a field, as in workload.account.vision.demand"
	config.Named(k, config.Family{Prefix: accountsKey, Pattern: "NAME", Remedy: remedy}, &s.Accounts)
	config.Named(k, config.Family{Prefix: usersKey, Pattern: "NAME", Remedy: remedy}, &s.Users)
}

// OwnerChange is what becomes of the jobs of one account or user. An empty field changes nothing.
type OwnerChange struct {
	Demand                        *float64
	Queue, Account, QOS, GPUModel string
}

// Declare implements config.Section.
func (c *OwnerChange) Declare(k config.Keys) {
	k.Add("demand", &c.Demand, "replaces workload.demand for its jobs; 0 drops them").Min("0").Max(maxDemand)
	k.Add("queue", &c.Queue, "moves its jobs to this queue or partition; * for NAME is everyone")
	k.Add("account", &c.Account, "moves its jobs to this account")
	k.Add("qos", &c.QOS, "moves its jobs to this QOS")
	k.Add("gpu_model", &c.GPUModel, "its jobs ask for these GPU models, as in a100|h100, or for "+anyModel)
}

// of returns the change for an owner. A user's wins over an account's, and either over that for everyone.
func (s *DemandSettings) of(o *model.Owner) OwnerChange {
	sum := OwnerChange{Demand: &s.Demand}
	add := func(changes map[string]OwnerChange, name string) {
		c, listed := changes[name]
		if !listed {
			return
		}
		sum.Demand = cmp.Or(c.Demand, sum.Demand)
		sum.Queue, sum.Account = cmp.Or(c.Queue, sum.Queue), cmp.Or(c.Account, sum.Account)
		sum.QOS, sum.GPUModel = cmp.Or(c.QOS, sum.QOS), cmp.Or(c.GPUModel, sum.GPUModel)
	}
	add(s.Accounts, everyone)
	add(s.Users, everyone)
	add(s.Accounts, o.Account)
	add(s.Users, o.User)
	return sum
}

// changeOwners moves jobs as the settings ask. It returns the demand for each job, by
// the owner that its file gives it, or nil if that is 1 for all.
func (in *Inputs) changeOwners() (factors []float64, err error) {
	s := config.Get[DemandSettings](in.Values)
	if s.Demand == 1 && len(s.Accounts)+len(s.Users) == 0 || len(in.Jobs) == 0 {
		return nil, nil
	}
	if err := in.checkOwners(); err != nil {
		return nil, err
	}
	m := &mover{owners: map[model.Owner]*model.Owner{}}
	for _, o := range in.Owners() {
		m.owners[*o] = o
	}
	in.Jobs = slices.Clone(in.Jobs)
	for i := range in.Jobs {
		j := &in.Jobs[i]
		change := s.of(j.Owner)
		factors = append(factors, *change.Demand)
		if !j.Carried() {
			m.move(j, change)
		}
	}
	if !slices.ContainsFunc(factors, func(f float64) bool { return f != 1 }) {
		return nil, nil
	}
	return factors, nil
}

// checkOwners refuses a name that no job has, a queue or a model that no node has, and an unknown QOS.
func (in *Inputs) checkOwners() error {
	known := map[string]map[string]bool{accountsKey: {}, usersKey: {}}
	for _, o := range in.Owners() {
		known[accountsKey][o.Account], known[usersKey][o.User] = true, true
	}
	for _, e := range in.Values.Given {
		names, ours := known[e.Family]
		if !ours {
			continue
		}
		err := in.checkDestination(e.Field, strings.TrimSpace(e.Value))
		if e.Name != everyone && !names[e.Name] {
			delete(names, "")
			err = input.Unknown(strings.TrimPrefix(e.Family, "workload."), e.Name, slices.Sorted(maps.Keys(names)))
		}
		if err != nil {
			return err.At(e.File, e.Line).In(e.Key)
		}
	}
	return nil
}

func (in *Inputs) checkDestination(field, value string) *input.Error {
	var queues, models []string
	for _, t := range in.Nodes.Types {
		queues, models = append(queues, t.Queues...), append(models, t.GPUModel)
	}
	each := func(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
	switch field {
	case "queue":
		if in.TypesWhere(func(t *model.NodeType) bool { return takesQueue(t, value) }) == nil {
			return input.Unknown("queue", value, each(queues))
		}
	case "qos":
		if known := in.knownQOS(); !slices.Contains(known, value) {
			return input.Unknown("QOS", value, each(known))
		}
	case "gpu_model":
		asks := model.Request{Models: modelsIn(value)}
		if !slices.ContainsFunc(models, asks.AcceptsModel) {
			return input.Unknown("GPU model", value, each(models))
		}
	}
	return nil
}

// knownQOS lists, with repeats, those that a job has or that a setting or an export describes.
func (in *Inputs) knownQOS() []string {
	names := []string{"normal"}
	for _, o := range in.Owners() {
		if o.QOS != "" {
			names = append(names, o.QOS)
		}
	}
	for _, e := range in.Values.Entries {
		if strings.HasSuffix(e.Family, ".qos") {
			names = append(names, e.Name)
		}
	}
	return names
}

func modelsIn(list string) []string {
	if strings.EqualFold(list, anyModel) {
		return nil
	}
	return strings.FieldsFunc(list, func(r rune) bool { return r == '|' || r == ',' })
}

// mover keeps equal owners and requests shared.
type mover struct {
	owners   map[model.Owner]*model.Owner
	requests model.Requests
}

func (m *mover) move(j *model.Job, c OwnerChange) {
	if j.Origin() != nil && (c.Queue != "" || c.GPUModel != "") {
		unmoved := *j
		j.Extra = new(*j.Extra)
		j.Extra.Unmoved = &unmoved
	}
	o := *j.Owner
	o.Queue, o.Account, o.QOS = cmp.Or(c.Queue, o.Queue), cmp.Or(c.Account, o.Account), cmp.Or(c.QOS, o.QOS)
	if m.owners[o] == nil {
		m.owners[o] = &o
	}
	j.Owner = m.owners[o]
	if c.GPUModel == "" || j.Request.GPU() == 0 {
		return
	}
	r := *j.Request
	r.Models, r.Bundles = modelsIn(c.GPUModel), slices.Clone(r.Bundles)
	for i := range r.Bundles {
		r.Bundles[i].Resources = r.Bundles[i].OfAnyModel()
	}
	j.Request = m.requests.Intern(r)
}
