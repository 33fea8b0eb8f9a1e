package scenario

import (
	"sync"

	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/control/place/drr"
	"github.com/rehearse/rehearse/internal/control/reschedule"
	"github.com/rehearse/rehearse/internal/control/schedule"
	"github.com/rehearse/rehearse/internal/control/schedule/elastic"
	"github.com/rehearse/rehearse/internal/control/schedule/hops"
	"github.com/rehearse/rehearse/internal/control/schedule/kubernetes"
	"github.com/rehearse/rehearse/internal/control/schedule/rp"
	"github.com/rehearse/rehearse/internal/control/schedule/tiresias"
	"github.com/rehearse/rehearse/internal/control/speed"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/random"
	"github.com/rehearse/rehearse/internal/tuning/experiment"
)

// Settings is every key but nodes.NAME.FIELD. Package config explains the tags.
type Settings struct {
	Cluster   config.Path      `key:"cluster" doc:"the file that lists the nodes"`
	Workload  WorkloadSettings `key:"workload"`
	Policy    string           `key:"policy" default:"fifo" doc:"which job runs, and when"`
	Placement string           `key:"placement" doc:"which node and GPU a job gets; the default is the policy's own, or best-fit"`
	Seed      random.Seed      `key:"seed" default:"42" doc:"selects the random numbers"`

	Autoscaler AutoscalerSettings `key:"autoscaler"`
	Faults     FaultSettings      `key:"faults"`
	Until      string             `key:"run.until" default:"done" oneof:"done,idle" doc:"end the run when the work is done, or go on until the autoscaler has removed all the nodes that it will"`

	Experiment config.Path          `key:"experiment" doc:"a Katib Experiment whose trials are submitted as jobs"`
	Tune       experiment.Overrides `key:"tune"`
	Trial      TrialSettings        `key:"trial"`

	PreemptionCost schedule.RestartCost `key:"preemption.cost" default:"7s/30s/60s" doc:"the work that a preemption adds: one time, or three for a job of one GPU, one node and several nodes"`
	Tiresias       tiresias.Tiresias    `key:"tiresias"`
	ElasticFlow    elastic.Settings     `key:"elasticflow"`
	RP             rp.Settings          `key:"rp"`
	Hops           hops.Settings        `key:"hops"`
	DRRWeights     config.Path          `key:"drr.weights" doc:"a file from 'rehearse train'; the default is the built-in agent"`
	DRR            drr.Settings         `key:"drr"`
	Rescheduler    reschedule.Settings  `key:"rescheduler"`
	Speed          speed.Settings       `key:"speed"`
	Slurm          SlurmSettings        `key:"slurm"`
	Kubernetes     kubernetes.Config    `key:"kubernetes"`
}

// WorkloadSettings says how to read the workload and how to reshape it. The
// shaping steps apply in the order of the fields.
type WorkloadSettings struct {
	File        config.Path `key:"file" main:"true" doc:"the file that lists the jobs"`
	Columns     string      `key:"columns" doc:"maps an unfamiliar table, as in submit=Created,duration=Runtime; or names the columns of one with no header"`
	SkipBadRows bool        `key:"skip_bad_rows" default:"false" doc:"count faulty rows and go on, in place of refusing the file"`
	Units       string      `key:"units" oneof:"percent,whole" doc:"the unit of plan_cpu and plan_gpu in a PAI table"`
	TimeZone    string      `key:"time_zone" default:"UTC" doc:"the zone of dates that name none"`
	Typical     config.Path `key:"typical" doc:"the workload that fgd and lookahead take as typical; the default is all of the workload's file"`
	Throughputs config.Path `key:"throughputs" doc:"a folder of speed tables by GPU count, one for each model, for elasticflow and edf"`
	Shares      config.Path `key:"shares" doc:"the accounts' shares for Slurm's fair share, from sacctmgr show assoc or sshare"`

	Rows         RowRange     `key:"rows" doc:"keep jobs A:B of the file, from 0 and without B, before sorting by time"`
	From         string       `key:"from" doc:"keep jobs submitted at or after this time or date"`
	To           string       `key:"to" doc:"keep jobs submitted before this time or date"`
	Interarrival model.Time   `key:"interarrival" above:"0" max:"365d" doc:"replace the submit times with Poisson arrivals at this mean gap"`
	Load         float64      `key:"load" default:"1" min:"0.000001" doc:"divide the gaps between submissions by this"`
	Deadlines    random.Range `key:"deadlines" doc:"give each job with no deadline one, LOW-HIGH times its duration after it arrives, such as 0.5-1.5"`
}

// Keys is the table of Settings. It is built on first use, to keep start-up short.
var Keys = sync.OnceValue(config.NewTable[Settings])
