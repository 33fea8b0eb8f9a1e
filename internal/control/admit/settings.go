// Package admit is the rules of a site that its scheduler's files do not name: caps,
// calendars, outages and a start-up delay. They hold under every policy.
package admit

import (
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/model"
)

// The keys of the rules. The last three are followed by a name and a field.
const (
	Prefix      = "site."
	DelayKey    = Prefix + "start_delay"
	CapKey      = Prefix + "cap"
	CalendarKey = Prefix + "calendar"
	OutageKey   = Prefix + "outage"
)

// Settings is the site.* keys.
type Settings struct {
	StartDelay model.Time
	Caps       map[string]Cap
	Calendars  map[string]Calendar
	Outages    map[string]Outage
}

// Declare implements config.Section.
func (s *Settings) Declare(k config.Keys) {
	k.Add(DelayKey, &s.StartDelay, "the least time from when a job is eligible to when it starts").Max("365d")
	family := func(prefix, example string) config.Family {
		remedy := "write a name of your choice and then a field, as in " + prefix + example
		return config.Family{Prefix: prefix, Pattern: "NAME", Remedy: remedy}
	}
	config.Named(k, family(CapKey, ".fair.gpus"), &s.Caps)
	config.Named(k, family(CalendarKey, ".night.closed"), &s.Calendars)
	config.Named(k, family(OutageKey, ".repair.nodes"), &s.Outages)
}

// Scope is the jobs that a rule is for: those that meet every field that is set.
type Scope struct {
	User, Account, QOS, Queue string
	TimeOver                  model.Time
	NodesOver, GPUsOver       model.Amount
}

func (s *Scope) declare(k config.Keys) {
	k.Add("user", &s.User, "only this user's jobs")
	k.Add("account", &s.Account, "only this account's jobs")
	k.Add("qos", &s.QOS, "only the jobs of this QOS")
	k.Add("queue", &s.Queue, "only the jobs of this queue or partition")
	k.Add("time_over", &s.TimeOver, "only jobs whose time limit is longer than this").Finite()
	k.Add("nodes_over", &s.NodesOver, "only jobs of more nodes than this")
	k.Add("gpus_over", &s.GPUsOver, "only jobs of more GPUs than this")
}

// Covers reports whether a job is in the scope.
func (s *Scope) Covers(j *Applicant) bool {
	is := func(wanted, name string) bool { return wanted == "" || wanted == name }
	o := j.Owner
	return is(s.User, o.User) && is(s.Account, o.Account) && is(s.QOS, o.QOS) && is(s.Queue, o.Queue) &&
		(s.TimeOver == 0 || j.Time > s.TimeOver) &&
		(s.NodesOver == 0 || j.Size[Nodes] > s.NodesOver) &&
		(s.GPUsOver == 0 || j.Size[GPUs] > s.GPUsOver)
}

// What a Cap is counted for.
const (
	PerUser    = "user"
	PerAccount = "account"
	Together   = "all"
)

// Cap bounds what the running jobs of a scope hold.
type Cap struct {
	Scope
	Per string
	// Most is 0 for a measure that has no bound.
	Most Size
}

// Declare implements config.Section.
func (c *Cap) Declare(k config.Keys) {
	k.Add("per", &c.Per, "whose jobs count together").OneOf(PerUser, PerAccount, Together).Default(PerUser)
	for m := range NumMeasures {
		k.Add(m.Key(), &c.Most[m], "the most "+m.String()+" that may run at a time; 0 is no cap").OrNone()
	}
	c.declare(k)
}

// Holder names the user or account that a job counts for.
func (c *Cap) Holder(o *model.Owner) string {
	switch c.Per {
	case PerUser:
		return o.User
	case PerAccount:
		return o.Account
	}
	return ""
}

// Calendar keeps the jobs of a scope from starting at some times of the week.
type Calendar struct {
	Scope
	Closed Week
}

// Declare implements config.Section.
func (c *Calendar) Declare(k config.Keys) {
	k.Add("closed", &c.Closed, "when its jobs may not start, by workload.time_zone, as in mon-fri 08:00-18:00, sun")
	c.declare(k)
}

// Outage keeps new jobs off some nodes, or all.
type Outage struct {
	// From and To are read as the workload's times are, once those are known.
	From, To string
	Nodes    string
	Planned  bool
}

// Declare implements config.Section.
func (o *Outage) Declare(k config.Keys) {
	k.Add("from", &o.From, "the time or date from which no job starts; the default is always")
	k.Add("to", &o.To, "the time or date at which jobs start again; the default is never")
	k.Add("nodes", &o.Nodes, "the nodes that are out, as in gpu[01-04],gpu09; the default is all")
	k.Add("planned", &o.Planned, "no job starts that could run into it, by its time limit; only for all nodes")
}
