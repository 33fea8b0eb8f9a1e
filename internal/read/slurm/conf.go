package slurm

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/hostlist"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/source"
)

// slurm.conf and scontrol's listings are both Key=Value text, and one parser
// reads them, so a file may also be several of them joined.
var (
	confLine = regexp.MustCompile(`(?im)^[ \t]*(?:NodeName|PartitionName|ReservationName|ClusterName|SchedulerType|` +
		`SelectType|SlurmctldHost|ControlMachine)[ \t]*=|\ANo reservations in the system`)
	// A value ends at a space, unless it is quoted. A space after "=" is allowed
	// only along with one before it, since scontrol writes "Key= Next=" for none.
	pair    = regexp.MustCompile(`(?:^|\s)([A-Za-z]\w*)(?:\s+=\s*|=)("[^"]*"|\S*)`)
	comment = regexp.MustCompile(`(^|[^\\])#.*`)
	include = regexp.MustCompile(`(?i)^\s*include\s+"?([^"]+?)"?\s*$`)
)

// setting is one value and where it was written.
type setting struct {
	key, value, file string
	line             int
}

// fields is the pairs of slurm.conf itself or of one node, partition or reservation, by lower-case key.
type fields map[string]setting

func (f fields) text(key string) string { return f[key].value }

// over returns the fields on top of defaults.
func (f fields) over(defaults fields) fields {
	merged := fields{}
	maps.Copy(merged, defaults)
	maps.Copy(merged, f)
	return merged
}

// entry is one node, partition or reservation; kind is its first key.
type entry struct {
	kind string
	fields
}

func (e entry) has(key string) bool {
	_, ok := e.fields[key]
	return ok
}

// entryKinds are the keys that start an entry.
var entryKinds = []string{"nodename", "partitionname", "downnodes", "reservationname", "nodeset", "frontendname"}

// isContinuedBy reports whether an indented line that starts with a key belongs to the
// entry. scontrol indents the further lines of one. A node's may name its reservation,
// and a reservation's the nodes of its cores.
func (e entry) isContinuedBy(key string) bool {
	switch key {
	case "partitionname", "downnodes":
		return false
	case "nodename":
		return e.kind == "reservationname" && e.isPrinted()
	case "reservationname":
		return e.kind == "nodename"
	}
	return true
}

// listings describes scontrol's entries by their first key.
var listings = map[string]struct {
	proof  string   // a key that only scontrol writes
	always []string // keys that every entry of a listing has, if one does
	// A line for slurm.conf that was added to a listing has a typed key, and
	// lacks the one that scontrol puts before those.
	typed  []string
	before string
}{
	"nodename": {
		proof: "cputot", always: []string{"cputot", "gres", "realmemory", "state", "weight", "cfgtres"},
		typed: []string{"cpus", "procs", "sockets", "realmemory", "gres"}, before: "cputot",
	},
	"partitionname": {
		proof: "totalcpus", always: []string{"nodes", "totalcpus"},
		typed: []string{"nodes"}, before: "allocnodes",
	},
	"reservationname": {proof: "nodecnt", always: []string{"nodes", "nodecnt", "flags", "state"}},
}

// isPrinted reports whether scontrol wrote the entry.
func (e entry) isPrinted() bool { return e.has(listings[e.kind].proof) }

// checkWhole refuses the last entry of a listing if it stops before the previous did.
func (s *site) checkWhole(last, previous entry) {
	l := listings[last.kind]
	isTyped := !last.has(l.before) && slices.ContainsFunc(l.typed, last.has)
	if previous.kind != last.kind || !previous.isPrinted() || isTyped {
		return
	}
	for _, key := range l.always {
		if wanted, ok := previous.fields[key]; ok && !last.has(key) {
			cut := input.Errorf("the last entry has no %s, so the listing was cut short", wanted.key)
			s.fail(last.fields[last.kind], cut.Fix("copy or export it again"))
		}
	}
}

func (s *site) readConf(f *source.File) error {
	var open, last, previous entry // open is being read, and has no kind if none is
	openIndent := 0
	for {
		line, ok := logicalLine(f)
		text := strings.TrimLeft(line, " \t")
		indent := len(line) - len(text)
		pairs := pair.FindAllStringSubmatch(text, -1)
		first := ""
		if len(pairs) > 0 {
			first = strings.ToLower(pairs[0][1])
		}
		continues := open.kind != "" && text != "" && indent > openIndent && open.isContinuedBy(first)
		if !continues && open.kind != "" {
			s.addEntry(open.kind, open.fields)
			previous, last = last, open
			open = entry{}
		}
		if !ok || s.err != nil {
			break
		}
		if m := include.FindStringSubmatch(text); m != nil {
			if err := s.include(f, m[1]); err != nil {
				return err
			}
			continue
		}
		if !continues && slices.Contains(entryKinds, first) {
			open, openIndent = entry{first, fields{}}, indent
		}
		for _, p := range pairs {
			key, value := strings.ToLower(p[1]), setting{p[1], strings.Trim(p[2], `"`), f.Name, f.Line()}
			switch {
			case open.kind == "":
				s.config[key] = value
			case !open.has(key) || !open.isPrinted() && !continues: // later words of a Reason are not keys
				open.fields[key] = value
			}
		}
	}
	s.format = cmp.Or(s.format, "slurm-conf")
	if last.isPrinted() {
		noteUnended(&s.Notes, f)
	}
	if f.Err() == nil {
		s.checkWhole(last, previous)
	}
	return cmp.Or(s.err, f.Err())
}

// logicalLine returns a line without its comment, joined to those it continues into.
func logicalLine(f *source.File) (string, bool) {
	var joined strings.Builder
	for joined.Len() <= input.MaxLineBytes {
		line, ok := f.Next()
		if !ok {
			break
		}
		line = strings.ReplaceAll(line, "\u00a0", " ") // as a copy from a web page has
		if !strings.Contains(line, " OS=") {           // a kernel's name has a "#"
			line = comment.ReplaceAllString(line, "$1")
		}
		line, continued := strings.CutSuffix(strings.TrimRight(line, " \t"), `\`)
		joined.WriteString(line)
		if !continued {
			return joined.String(), true
		}
	}
	return joined.String(), joined.Len() > 0
}

// include reads a file from beside the including one, where a user who has
// copied both will have put it, or else from where the line says.
func (s *site) include(from *source.File, pattern string) error {
	const maxIncludes = 200
	pattern = strings.ReplaceAll(pattern, "%c", s.config.text("clustername"))
	dir := filepath.Dir(from.Name)
	places := []string{filepath.Join(dir, pattern), filepath.Join(dir, filepath.Base(pattern))}
	if filepath.IsAbs(pattern) {
		places = append(places, pattern)
	}
	for _, place := range places {
		paths, _ := filepath.Glob(place) // a bad pattern matches nothing
		if _, err := os.Stat(place); err == nil {
			paths = []string{place}
		}
		for _, path := range paths {
			s.includes++
			if s.includes > maxIncludes {
				return input.Errorf("more than the limit of %d files are included", maxIncludes).
					At(from.Name, from.Line()).Fix("check for a file that includes itself")
			}
			if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
				continue
			}
			if err := source.With(path, s.readConf); err != nil {
				return err
			}
		}
		if len(paths) > 0 {
			return nil
		}
	}
	s.missing = append(s.missing, pattern)
	s.Note("%s:%d includes %q, which was not found; put it beside that file.", from.Name, from.Line(), pattern)
	return nil
}

// missingIncludes returns a clause that blames the included files that were not found, if any.
func (s *site) missingIncludes() string {
	if len(s.missing) == 0 {
		return ""
	}
	return ", perhaps because the included " + parse.Quote(strings.Join(s.missing, ", ")) + " was not found"
}

func (s *site) addEntry(kind string, f fields) {
	name := f.text(kind)
	isDefault := strings.EqualFold(name, "DEFAULT")
	switch {
	case name == "" && (kind == "nodename" || kind == "partitionname"):
		s.fail(f[kind], input.Errorf("the name is missing").Fix("add it, or check for a file cut short"))
	case kind == "nodename" && isDefault:
		s.nodeDefaults = f.over(s.nodeDefaults)
	case kind == "nodename":
		s.addNodeEntry(f)
	case kind == "partitionname" && isDefault:
		s.partitionDefaults = f.over(s.partitionDefaults)
	case kind == "partitionname":
		s.addPartition(name, f.over(s.partitionDefaults))
	case kind == "nodeset":
		s.nodeSets[name] = f
	case kind == "reservationname":
		s.format = cmp.Or(s.format, "scontrol-reservations")
		s.reservations = append(s.reservations, f)
	case kind == "downnodes":
		names, err := hostlist.Expand(name)
		s.outages = append(s.outages, model.Outage{To: model.Never, Nodes: append([]string{}, names...)})
		s.Note("The nodes under DownNodes take no jobs.")
		s.fail(f[kind], err)
	}
}

func (s *site) addPartition(name string, f fields) {
	if s.partitions[name] == nil {
		s.partitionNames = append(s.partitionNames, name)
	}
	s.partitions[name] = f.over(s.partitions[name])
}

func (s *site) addNodeEntry(f fields) {
	_, listed := f["cputot"]
	if listed && len(s.config) == 0 {
		s.format = cmp.Or(s.format, "scontrol-nodes")
	} else if !listed {
		f = f.over(s.nodeDefaults)
	}
	number := func(keys ...string) int {
		for _, key := range keys {
			if !isUnset(f.text(key)) {
				n, err := count(f.text(key))
				s.fail(f[key], err)
				return n
			}
		}
		return 0
	}
	n := &node{
		features:   list(cmp.Or(f.text("availablefeatures"), f.text("features"), f.text("feature"))),
		partitions: list(f.text("partitions")), state: strings.ToUpper(f.text("state")), listed: listed,
	}
	s.fail(f["gres"], s.setGPUs(n, f.text("gres"), f.text("cfgtres")))
	threads := max(1, number("threadspercore"))
	sockets := float64(number("sockets"))
	if sockets == 0 {
		sockets = float64(max(1, number("boards"))) * float64(max(1, number("socketsperboard")))
	}
	cores := sockets * float64(max(1, number("corespersocket")))
	n.cpus = cmp.Or(number("cpuefctv", "cputot", "cpus", "procs"), int(min(cores*float64(threads), input.MaxNodes)))
	mib := number("realmemory") - number("memspeclimit")
	if mib > 1 { // 1 is the default: nobody set it
		n.memory = model.Bytes(mib) * model.MiB
	}
	if !isUnlimited(f.text("weight")) {
		weight, err := parse.Count(f.text("weight"))
		s.fail(f["weight"], err)
		n.weight = weight
	}
	if f.text("cpuefctv") == "" {
		kept, _ := hostlist.Ranges(f.text("cpuspeclist"), n.cpus) // none if there is no list
		n.cpus = max(0, n.cpus-cmp.Or(len(kept), number("corespeccount")*threads))
	}
	names, err := hostlist.Expand(f.text("nodename"))
	s.fail(f["nodename"], cmp.Or(err, s.addNodes(names, n)))
}

// isConf tries the pattern only on lines that could match, since a pass of it over
// the head of every file would take as long as a small run.
func isConf(head string) bool {
	for line := range strings.Lines(head) {
		if strings.ContainsAny(line, "= \t") && confLine.MatchString(line) {
			return true
		}
	}
	return false
}
