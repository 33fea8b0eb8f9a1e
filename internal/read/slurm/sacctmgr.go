package slurm

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/hostlist"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/table"
)

// cell returns a cell, and refuses one that sacctmgr cut to fit its column.
func (t *siteTable) cell(name string) string {
	c := t.Column(name)
	if strings.HasSuffix(t.Raw(c), "+") {
		t.Fail(c, input.Errorf("%q was cut short to fit its column", t.Raw(c)).Fix("run sacctmgr with -P"))
	}
	return t.Text(c)
}

// name returns the cell that says what the row is about.
func (t *siteTable) name(column string) string {
	if t.cell(column) == "" {
		t.Fail(t.Column(column), input.Errorf("the name is missing"))
	}
	return t.cell(column)
}

// number returns a cell with none of a spreadsheet's marks. Words, such as
// "parent" for shares, are left for the settings to judge.
func (t *siteTable) number(column string) string {
	if cell := t.cell(column); !strings.ContainsAny(cell, "0123456789") {
		return cell
	}
	return strconv.FormatFloat(table.Value(t.Table, t.Column(column), parse.Number), 'f', -1, 64)
}

func (t *siteTable) set(field, value string) {
	if value != "" {
		setting := model.Setting{Key: t.prefix + field, Value: value, File: t.Name(), Line: t.Line()}
		t.site.accounting = append(t.site.accounting, setting)
	}
}

// limits passes on a column of TRES limits as max_gpus and so on, plus a suffix.
func (t *siteTable) limits(column, suffix string) {
	limit, err := parseTRES(t.cell(column))
	t.Fail(t.Column(column), err)
	var byType []string
	for item := range strings.SplitSeq(strings.ToLower(t.cell(column)), ",") {
		switch name, value, _ := strings.Cut(item, "="); {
		case strings.HasPrefix(name, "gres/gpu:"):
			n, _ := count(value) // parseTRES has checked it
			byType = append(byType, strings.TrimPrefix(name, "gres/gpu:")+"="+strconv.Itoa(n))
		case name == "gres/gpu":
			t.set("max_gpus"+suffix, strconv.Itoa(limit.gpus.plain))
		case name == "cpu":
			t.set("max_cpus"+suffix, strconv.Itoa(limit.cpus))
		case name == "mem":
			t.set("max_memory"+suffix, strconv.FormatInt(int64(limit.memory), 10))
		case name == "node" && suffix == "_per_job":
			t.set("max_nodes"+suffix, strconv.Itoa(limit.nodes))
		case name != "":
			t.site.ignore("limits on " + name + " in " + t.Column(column).Title())
		}
	}
	t.set("max_gpus_by_type"+suffix, strings.Join(byType, ","))
}

// span passes on a length of time, unless the cell gives none.
func (t *siteTable) span(column, field string, bare model.Time) {
	if cell := t.cell(column); !isUnlimited(cell) {
		span, err := duration(cell, bare)
		t.Fail(t.Column(column), err)
		t.set(field, span.String())
	}
}

func (t *siteTable) wall() {
	if limit, err := duration(t.cell("maxwall"), model.Minute); limit > 0 || err != nil {
		t.Fail(t.Column("maxwall"), err)
		t.set("max_time", limit.String())
	}
}

// ignoreRest reports the other limits that are set.
func (t *siteTable) ignoreRest(others []table.Column) {
	for _, c := range others {
		title := strings.ToLower(c.Title())
		isLimit := strings.HasPrefix(title, "max") || strings.HasPrefix(title, "grp")
		if t.Raw(c) != "" && (isLimit || containsAny(title, "usagethres", "limitfactor", "minpriothres")) {
			t.site.ignore(c.Title())
		}
	}
}

const associationColumns = `account user parentname|parent_name|par_name rawshares|share|shares|fairshare rawusage
	grptres grpjobs maxtres|maxtresperjob maxjobs maxwall`

func isAssociations(titles []string) bool {
	return hasAny(titles, "account") && hasAny(titles, "share", "shares", "fairshare", "rawshares")
}

// readAssociations reads `sacctmgr show assoc` and sshare, whose tree is drawn by indenting.
func (t *siteTable) readAssociations() error {
	drawn := strings.EqualFold(t.Column("rawshares").Title(), "RawShares")
	type branch struct {
		account string
		indent  int
	}
	var above []branch
	seen := map[string]bool{}
	if !t.Column("parentname").Exists() && !drawn {
		t.site.Note("%s has no ParentName column, so all accounts are taken to be directly under root.", t.Name())
	}
	others := t.Others()
	for t.Next() {
		account, user := t.name("account"), t.cell("user")
		t.prefix = "slurm.account." + account + "."
		if user != "" {
			t.prefix = "slurm.user." + account + "/" + user + "."
			t.set("usage", t.number("rawusage"))
			t.set("max_jobs", cmp.Or(t.number("maxjobs"), t.number("grpjobs")))
			t.limits("maxtres", "_per_job")
			t.wall()
		} else { // an account's Max limits are only defaults for its users, whose rows show them
			t.set("parent", t.cell("parentname"))
			if drawn {
				indent := t.Indent(t.Column("account"))
				above = slices.DeleteFunc(above, func(b branch) bool { return b.indent >= indent })
				if len(above) > 0 {
					t.set("parent", above[len(above)-1].account)
				} else if seen["slurm.account.root."] && account != "root" {
					t.site.Note("%s has lost the indents that draw its tree, "+
						"so all accounts are taken to be directly under root.", t.Name())
				}
				above = append(above, branch{account, indent})
			}
			t.set("max_jobs", t.number("grpjobs"))
		}
		if seen[t.prefix] {
			t.site.Note("%s has several rows for one account or user, as for partitions or clusters; "+
				"the last value given counts.", t.Name())
		}
		seen[t.prefix] = true
		t.set("shares", t.number("rawshares"))
		t.limits("grptres", "")
		t.ignoreRest(others)
	}
	return t.Err()
}

const qosColumns = `name priority preempt preemptmode usagefactor flags maxwall grptres grpjobs maxtres|maxtresperjob
	maxtrespu|maxtresperuser maxjobspu|maxjobsperuser maxtrespa|maxtresperaccount maxjobspa|maxjobsperaccount
	gracetime preemptexempttime`

func isQOS(titles []string) bool {
	own := strings.Fields("preemptmode usagefactor maxtrespu maxtresperuser maxtrespa grptres maxjobspu maxwall " +
		"preempt gracetime preemptexempttime")
	onlyPriority := len(titles) == 2 && titles[1] == "priority"
	return hasAny(titles, "name") && !hasAny(titles, "submit", "count") && (hasAny(titles, own...) || onlyPriority)
}

func (t *siteTable) readQOS() error {
	others := t.Others()
	for t.Next() {
		t.prefix = "slurm.qos." + t.name("name") + "."
		t.set("priority", cmp.Or(t.number("priority"), "0"))
		t.set("preempt", t.cell("preempt"))
		t.set("preempt_mode", t.site.preemptMode(t.cell("preemptmode")))
		if strings.Trim(t.cell("gracetime"), "0:") != "" {
			t.span("gracetime", "grace_time", model.Second)
		}
		t.span("preemptexempttime", "preempt_exempt_time", model.Minute)
		t.set("usage_factor", t.number("usagefactor"))
		t.set("max_jobs", t.number("grpjobs"))
		t.set("max_jobs_per_user", t.number("maxjobspu"))
		t.set("max_jobs_per_account", t.number("maxjobspa"))
		t.limits("grptres", "")
		t.limits("maxtres", "_per_job")
		t.limits("maxtrespu", "_per_user")
		t.limits("maxtrespa", "_per_account")
		t.wall()
		for _, flag := range list(t.Text(t.Column("flags"))) {
			switch flag {
			case "OverPartQOS":
				t.set("over_part_qos", "true")
			case "PartitionTimeLimit":
				t.set("partition_time_limit", "true")
			case "DenyOnLimit": // a job that can never meet a limit is rejected here either way
			default:
				t.site.ignore("the QOS flag " + flag)
			}
		}
		t.ignoreRest(others)
	}
	return t.Err()
}

func isEvents(titles []string) bool {
	return hasAny(titles, "nodename") && hasAny(titles, "timestart", "start")
}

// readEvents reads `sacctmgr show event`: the times when nodes were down or drained.
func (t *siteTable) readEvents() error {
	if !t.Column("state").Exists() && !t.Column("reason").Exists() {
		t.site.Note("%s has no State column, and is read as outages. If it lists reservations, export their Name too.",
			t.Name())
	}
	for t.Next() {
		// Events of the whole cluster name no node, and a powered-down node wakes for a job.
		state := strings.ToUpper(t.Raw(t.Column("state")))
		if t.cell("nodename") == "" || strings.HasPrefix(state, "IDLE") && !strings.Contains(state, "DRAIN") {
			continue
		}
		nodes, err := hostlist.Expand(t.cell("nodename"))
		t.Fail(t.Column("nodename"), err)
		outage := model.Outage{Nodes: nodes, From: t.instant("timestart"), To: model.Never}
		outage.Emptied = containsAny(state, "DRAIN", "FAIL") && !strings.Contains(state, "DOWN")
		if !isUnset(t.cell("timeend")) {
			outage.To = t.instant("timeend")
		}
		if len(nodes) > 0 {
			t.site.outages = append(t.site.outages, outage)
		}
	}
	if t.Row() < 0 && t.file.Err() == nil { // a cluster may have had no events
		return nil
	}
	return t.Err()
}

func (t *siteTable) instant(column string) model.Time {
	at, err := t.site.instant(t.cell(column))
	t.Fail(t.Column(column), err)
	return at
}
