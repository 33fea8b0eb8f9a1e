package slurm

import (
	"cmp"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/source"
	"github.com/rehearse/rehearse/internal/read/table"
)

const listAgain = "use the output of `scontrol show nodes`, or of `sinfo -N -o '%N|%P|%c|%m|%G|%f|%w|%T'`"

var sinfoLayout = &table.Layout{Format: "sinfo", Cluster: true, Optional: strings.Fields(`nodelist|hostnames partition
	cpus memory gres avail_features|features weight state prio_tier timelimit`)}

func isSinfo(titles []string) bool {
	return hasAny(titles, "nodelist", "hostnames") && hasAny(titles, "partition", "cpus", "gres")
}

func (s *site) readSinfo(f *source.File) error {
	s.format = cmp.Or(s.format, "sinfo")
	h, _ := findHeader(f.Head(), isSinfo)
	t, err := h.open(f, sinfoLayout, s.opts)
	if err != nil {
		return err
	}
	if !t.Column("cpus").Exists() {
		return input.Errorf("this listing from sinfo gives no sizes of nodes").At(f.Name, h.Lines).Fix("%s", listAgain)
	}
	if !t.Column("gres").Exists() {
		s.Note("The listing has no GRES column, so it shows no GPUs; %s.", listAgain)
	}
	number := func(name string) int {
		c := t.Column(name)
		if strings.HasSuffix(t.Raw(c), "+") {
			t.Fail(c, input.Errorf("%q is only the least among nodes that sinfo has grouped", t.Raw(c)).Fix("%s", listAgain))
		}
		return table.Optional(t, c, count, 0)
	}
	for t.Next() {
		n := &node{
			cpus: number("cpus"), memory: model.Bytes(number("memory")) * model.MiB, listed: true,
			weight:   table.Optional(t, t.Column("weight"), parse.Count, 0),
			features: list(t.Text(t.Column("avail_features"))),
			state:    strings.ToUpper(t.Raw(t.Column("state"))),
		}
		t.Fail(t.Column("gres"), s.setGPUs(n, t.Text(t.Column("gres")), ""))
		if name, isDefault := strings.CutSuffix(t.Text(t.Column("partition")), "*"); name != "" {
			n.partitions = []string{name}
			known := fields{}
			for key, column := range map[string]string{"prioritytier": "prio_tier", "maxtime": "timelimit"} {
				if value := t.Text(t.Column(column)); value != "" {
					known[key] = setting{key, value, f.Name, t.Line()}
				}
			}
			if isDefault {
				known["default"] = setting{value: "YES"}
			}
			s.addPartition(name, known)
		}
		names, err := hostlist(t.Text(t.Column("nodelist")))
		t.Fail(t.Column("nodelist"), err)
		if t.OK() {
			t.Fail(t.Column("nodelist"), s.addNodes(names, n))
		}
	}
	return t.Err()
}
