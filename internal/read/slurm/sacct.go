package slurm

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/source"
	"github.com/rehearse/rehearse/internal/read/table"
)

// exportAgain is the remedy for an export that lacks something.
const exportAgain = "export it again with: TZ=UTC SLURM_TIME_FORMAT=%s sacct -a -X -D -P --noconvert " +
	"-S now-30days -E now -o JobID,JobIDRaw,JobName,User,Account,Partition,QOS,Reservation,State,Submit,Eligible," +
	"Start,End,Elapsed,Timelimit,NNodes,ReqTRES,AllocTRES,NodeList,Constraints,Reason,SubmitLine"

var sacctLayout = &table.Layout{Format: "sacct", Optional: append(strings.Fields(`jobid jobidraw cluster user account
	partition qos reservation state submit eligible start end elapsed elapsedraw timelimit timelimitraw nodelist
	jobname reason`),
	requestColumns...)}

func isSacct(titles []string) bool {
	return len(titles) > 1 && !isOurTable(titles) &&
		hasAny(titles, "jobid", "jobidraw", "reqtres", "alloctres", "elapsedraw", "ncpus", "alloccpus",
			"cputimeraw", "reqcpus", "reqmem", "reqnodes") &&
		hasAny(titles, "submit", "start", "state", "elapsed", "elapsedraw", "jobname", "partition", "user", "account")
}

// isOurTable goes by the columns that our own table of jobs has and sacct never prints.
func isOurTable(titles []string) bool {
	return hasAny(titles, "duration") ||
		hasAny(titles, "gpus", "gpu", "num_gpus", "num_gpu", "cpus", "cpu", "memory", "submit_time", "start_time") &&
			!hasAny(titles, "reqtres", "alloctres", "reqgres", "allocgres", "ncpus", "alloccpus", "reqcpus")
}

var bareSacctRow = regexp.MustCompile(`\A\s*(?:.*\|.*\b(?:COMPLETED|FAILED|CANCELLED|TIMEOUT|RUNNING|PENDING)\b.*\|.*` +
	`|\d[\d_]*\|.*\|\d{4}-\d\d-\d\dT.*\|.*)\n`)

// matchSacct reports whether a file is sacct's text, with or without a header.
func matchSacct(head string, opts table.Options) bool {
	if opts.Header != nil {
		return isSacct(lowered(opts.Header))
	}
	_, found := findHeader(head, isSacct)
	mapped := slices.Collect(maps.Keys(opts.Columns))
	return !isOurTable(mapped) && (found || bareSacctRow.MatchString(head))
}

// readSacct reads sacct's text in any of its layouts.
func (h *history) readSacct(f *source.File, opts table.Options) error {
	header, found := findHeader(f.Head(), isSacct)
	if !found && opts.Header == nil {
		return input.Errorf("this looks like sacct's output with no header").At(f.Name, 1).
			Fix("name its columns in order, as in --set workload.columns=JobID,User,Submit,Start,End,AllocTRES, or %s",
				exportAgain)
	}
	if !found {
		header = givenHeader(f.Head(), opts.Header)
	}
	t, err := header.open(f, sacctLayout, opts)
	if err != nil {
		return err
	}
	// The table counts and notes into the same collection as the files before it.
	h.Notes = append(h.Notes, t.Notes...)
	t.Jobs = *h.Jobs
	h.Jobs, h.accounted = &t.Jobs, true
	s := &sacctTable{Table: t, history: h, fixedWidth: header.spans != nil}
	if lacks := s.lacks(); len(lacks) > 0 {
		return input.Errorf("the export has no %s", strings.Join(lacks, ", no ")).At(f.Name, 0).Fix("%s", exportAgain)
	}
	s.readRows()
	noteUnended(&t.Notes, f)
	return t.Finish()
}

type sacctTable struct {
	*table.Table
	history    *history
	fixedWidth bool
}

func (s *sacctTable) has(names ...string) bool { return s.First(names...).Exists() }

func (s *sacctTable) lacks() (lacks []string) {
	if !s.has("submit", "eligible") {
		lacks = append(lacks, "Submit column")
	}
	if !s.has("start") {
		lacks = append(lacks, "Start column")
	}
	if !s.has("end", "elapsed", "elapsedraw") {
		lacks = append(lacks, "End or Elapsed column")
	}
	if !s.has("reqtres", "alloctres", "reqgres", "allocgres") {
		if !s.has("ncpus", "reqcpus") {
			return append(lacks, "ReqTRES or AllocTRES column")
		}
		s.Note("The export has no ReqTRES or AllocTRES, so no job has GPUs; %s", exportAgain)
	}
	if !s.has("eligible") {
		s.Note("The export has no Eligible column, so time spent on holds and dependencies counts as waiting.")
	}
	return lacks
}

func (s *sacctTable) readRows() {
	id, rawID := s.Column("jobid"), s.Column("jobidraw")
	cluster, state, nodeList := s.Column("cluster"), s.Column("state"), s.Column("nodelist")
	submit, eligible, start, end := s.Column("submit"), s.Column("eligible"), s.Column("start"), s.Column("end")
	elapsed, limit := s.First("elapsedraw", "elapsed"), s.First("timelimit", "timelimitraw")
	name, reason, submitLine := s.Column("jobname"), s.Column("reason"), s.Column("submitline")
	asked := table.Cached(s.Table, func() *model.Request { return s.request(false) }, s.Columns(requestColumns...)...)
	request := table.Cached(s.Table, func() *model.Request { return s.request(true) },
		s.Columns(requestColumns...)...)
	gpuModel := table.Cached(s.Table, func() string { return s.given().gpus.soleModel() },
		s.Columns(requestColumns...)...)
	owner := table.Cached(s.Table, s.owner, s.Columns("partition", "user", "account", "qos", "reservation")...)
	for s.Next() {
		r := row{
			record: record{id: cmp.Or(s.Raw(id), s.Raw(rawID)), cluster: s.Raw(cluster), line: s.Line(), elapsed: -1},
			state:  s.Raw(state), reason: s.Raw(reason), nodeList: s.Raw(nodeList), asked: asked,
		}
		if s.isStep(id, r.id) {
			s.SkipRedundant("step of a job")
			continue
		}
		r.rawID, _ = strconv.Atoi(cmp.Or(s.Raw(rawID), r.id)) // 0 for an array's task
		r.submit, r.eligible, r.start, r.end = s.time(submit), s.time(eligible), s.time(start), s.time(end)
		if !isUnset(s.Raw(elapsed)) {
			r.elapsed = s.duration(elapsed, model.Second)
		}
		r.limit = s.duration(limit, model.Minute)
		r.unlimited = r.limit == 0 && !isUnset(s.Raw(limit)) && isUnlimited(s.Raw(limit))
		r.ineligible = r.eligible == 0 && r.start == 0 && eligible.Exists()
		r.request, r.owner, r.gpuModel = request(), owner(), gpuModel()
		r.name, r.intent = s.Raw(name), intentOf(s.Raw(submitLine))
		r.resolveRepeatedHour(s.Options.TimeZone)
		if s.OK() {
			s.Fail(table.Whole, s.history.add(r))
		}
	}
}

// isStep goes by the dot in an id. Where the id is missing or was cut to fit its
// column, as 12345678_100.batch is, it goes by a column that only jobs fill.
func (s *sacctTable) isStep(c table.Column, id string) bool {
	if dotted := strings.Contains(id, "."); dotted || id != "" && !strings.HasSuffix(id, "+") {
		return dotted
	}
	if filled := s.First("user", "partition", "timelimit", "timelimitraw", "reqtres"); filled.Exists() {
		return s.Raw(filled) == ""
	}
	s.uncut(c)
	return false
}

// uncut returns a cell, and refuses one that sacct cut to fit its column.
func (s *sacctTable) uncut(c table.Column) string {
	cell := s.Raw(c)
	if s.fixedWidth && strings.HasSuffix(cell, "+") {
		s.Fail(c, input.Errorf("%q was cut short to fit its column", cell).Fix("%s", exportAgain))
	}
	return cell
}

var dayNumber = regexp.MustCompile(`^\d{5}[.,]\d+$`)

func (s *sacctTable) time(c table.Column) model.Time {
	cell := s.uncut(c)
	switch {
	case isUnset(cell) || cell == "0" || !s.OK():
	case len(cell) > 5 && (cell[5] == '.' || cell[5] == ',') && dayNumber.MatchString(cell):
		s.Fail(c, input.Errorf("%s is a spreadsheet's day number", parse.Quote(cell)).
			Fix("give the file as sacct wrote it"))
	case !hasFourDigits(cell):
		s.Fail(c, input.Errorf("%s is not a full date", parse.Quote(cell)).Fix("%s", exportAgain))
	default:
		return s.Instant(c)
	}
	return 0
}

// hasFourDigits reports whether s has four digits in a row, as a full date and seconds since 1970 do.
func hasFourDigits(s string) bool {
	run := 0
	for i := 0; i < len(s) && run < 4; i++ {
		run++
		if s[i]-'0' > 9 {
			run = 0
		}
	}
	return run == 4
}

func (s *sacctTable) duration(c table.Column, bare model.Time) model.Time {
	s.uncut(c)
	return table.Value(s.Table, c, func(cell string) (model.Time, error) { return duration(cell, bare) })
}

func (s *sacctTable) owner() *model.Owner {
	name := func(column string) string {
		cell := s.Text(s.Column(column))
		if s.fixedWidth && strings.HasSuffix(cell, "+") {
			s.Note("Some names in the %s column were cut short, so different ones may be counted as one.",
				s.Column(column).Title())
		}
		return cell
	}
	partition := firstPartition(s.uncut(s.Column("partition")))
	return s.Owner(model.Owner{
		Queue: partition, User: name("user"), Account: name("account"), QOS: name("qos"),
		Reservation: name("reservation"),
	})
}
