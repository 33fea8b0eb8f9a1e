package slurm

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
)

func (s *site) set(from setting, key, value string) {
	s.implied = append(s.implied, model.Setting{Key: "slurm." + key, Value: value, File: from.file, Line: from.line})
}

// copy passes a value on as it is, if there is one.
func (s *site) copy(from setting, key string) {
	if !isUnlimited(from.value) {
		s.set(from, key, from.value)
	}
}

func (s *site) copyMinutes(from setting, key string) {
	if !isUnlimited(from.value) {
		span, err := duration(from.value, model.Minute)
		s.fail(from, err)
		s.set(from, key, span.String())
	}
}

// copyPlugin passes on a plugin's name without its kind, such as "sched/".
func (s *site) copyPlugin(from setting, key, kind string) {
	if from.value != "" {
		s.set(from, key, strings.TrimPrefix(strings.ToLower(from.value), kind))
	}
}

// implySettings translates what the files say into slurm.* settings.
func (s *site) implySettings() {
	if len(s.config) > 0 {
		s.implyScheduler()
		s.implyPriority()
		s.implySelection()
		s.implyPreemption()
		s.noteMisspelt()
		s.noteUntracked()
	} else if len(s.nodes) > 0 {
		s.Note("With no slurm.conf, Slurm's default settings are assumed; add it with --set slurm.exports=slurm.conf.")
	}
	for _, name := range s.partitionNames {
		s.implyPartition(name, s.partitions[name])
	}
	enforce := strings.ToLower(s.config.text("accountingstorageenforce"))
	enforced := len(s.config) == 0 || enforce == "all" || containsAny(enforce, "limits", "safe")
	for _, setting := range s.accounting {
		field := setting.Key[strings.LastIndexByte(setting.Key, '.')+1:]
		if enforced || !strings.HasPrefix(field, "max_") {
			s.implied = append(s.implied, setting)
		} else {
			s.Note("AccountingStorageEnforce does not include limits, " +
				"so those in the exports of accounts and QOS are not applied.")
		}
	}
	if strings.Contains(enforce, "limits") && len(s.accounting) == 0 {
		s.Note("The site enforces limits that slurm.conf does not hold; " +
			"add the output of `sacctmgr -P show qos` and `show assoc` with slurm.exports.")
	}
}

var (
	modelledParameters = strings.Fields(`sched_interval batch_sched_delay default_queue_depth partition_job_depth
		bf_interval bf_resolution bf_window bf_window_linear bf_max_job_test bf_max_job_user bf_max_job_part
		bf_max_job_assoc bf_max_job_user_part bf_max_job_start bf_job_part_count_reserve bf_node_space_size
		bf_min_age_reserve bf_min_prio_reserve bf_max_job_array_resv`)
	// These bound the controller's own effort, and a simulated pass takes no time.
	harmlessParameters = strings.Fields(`bf_continue bf_max_time bf_yield_interval bf_yield_sleep bf_yield_rpc_cnt
		max_rpc_cnt max_sched_time max_script_size max_submit_line_size max_array_tasks build_queue_timeout
		sched_min_interval nohold_on_prolog_fail kill_invalid_depend enable_user_top salloc_wait_nodes
		sbatch_wait_nodes`)
	// These keys of slurm.conf and of a partition bear on scheduling, but are not modelled.
	ignoredKeys = strings.Fields(`topologyplugin licenses jobsubmitplugins suspendtime completewait overtimelimit
		mcsplugin priorityusageresetperiod prioritysitefactorplugin priorityweightassoc`)
	ignoredPartitionKeys = strings.Fields("exclusiveuser exclusivetopo maxcpuspernode minnodes state reqresv")
	noPlugin             = regexp.MustCompile(`/(none|default|flat)$`)
)

// schedulingKeys is every key of slurm.conf that begins as those of the scheduler do.
var schedulingKeys = strings.Fields(`
	PreemptExemptTime PreemptMode PreemptParameters PreemptType PrEpParameters PrEpPlugins
	PriorityCalcPeriod PriorityDecayHalfLife PriorityFavorSmall PriorityFlags PriorityMaxAge PriorityParameters
	PrioritySiteFactorParameters PrioritySiteFactorPlugin PriorityType PriorityUsageResetPeriod PriorityWeightAge
	PriorityWeightAssoc PriorityWeightFairshare PriorityWeightJobSize PriorityWeightPartition PriorityWeightQOS
	PriorityWeightTRES PrivateData SchedulerAuth SchedulerParameters SchedulerPort SchedulerRootFilter
	SchedulerTimeSlice SchedulerType SelectType SelectTypeParameters`)

// noteMisspelt is for a slurm.conf that was edited for a what-if. Slurm would not
// start with such a key.
func (s *site) noteMisspelt() {
	for _, key := range slices.Sorted(maps.Keys(s.config)) {
		alike := func(known string) bool { return strings.HasPrefix(key, strings.ToLower(known[:3])) }
		same := func(known string) bool { return strings.EqualFold(known, key) }
		if slices.ContainsFunc(schedulingKeys, alike) && !slices.ContainsFunc(schedulingKeys, same) {
			from := s.config[key]
			remedy := "check it against `man slurm.conf`."
			if nearest, found := input.Nearest(from.key, schedulingKeys); found {
				remedy = "did you mean " + nearest + "?"
			}
			s.Note("%s, on line %d, is not a key that Rehearse knows and is ignored; %s", from.key, from.line, remedy)
		}
	}
}

// noteUntracked says what sacct cannot show of jobs' GPUs. A slurm.conf that has nothing
// on accounting, GRES or its controller was written for Rehearse, and no sacct goes with it.
func (s *site) noteUntracked() {
	ofASite := func(key string) bool { return containsAny(key, "accountingstorage", "grestypes", "slurmctld") }
	if !slices.ContainsFunc(slices.Collect(maps.Keys(s.config)), ofASite) {
		return
	}
	hasGPUs, models := false, map[string]bool{}
	for _, n := range s.nodes {
		hasGPUs = hasGPUs || n.gpus.total() > 0
		for _, name := range n.gpus.models {
			models[strings.ToLower(name)] = true
		}
	}
	tracked := list(strings.ToLower(s.config.text("accountingstoragetres")))
	untracked := slices.DeleteFunc(slices.Sorted(maps.Keys(models)), func(name string) bool {
		return slices.Contains(tracked, "gres/gpu:"+name)
	})
	switch {
	case hasGPUs && !slices.Contains(tracked, "gres/gpu") && len(untracked) == len(models):
		s.Note("AccountingStorageTRES lacks gres/gpu, so sacct's TRES columns may show no GPUs, " +
			"and a job that is read as having none waits for none.")
	case len(models) > 1 && len(untracked) > 0:
		s.Note("AccountingStorageTRES lacks gres/gpu:%s, so sacct's TRES columns do not show "+
			"who asked for those types, and a job that is read as having none may get any.",
			strings.Join(untracked, ", gres/gpu:"))
	}
}

func (s *site) implyScheduler() {
	s.copyPlugin(s.config["schedulertype"], "scheduler", "sched/")
	if from := s.config["epilog"]; !isUnset(from.value) {
		s.set(from, "epilog", "true")
		s.ignore("the time that the Epilog takes")
	}
	from := s.config["schedulerparameters"]
	for _, item := range list(strings.TrimLeft(from.value, "=")) {
		name, value, _ := strings.Cut(strings.ToLower(item), "=")
		if name == "max_job_bf" { // its name before 14.03
			name = "bf_max_job_test"
		}
		switch {
		case name == "defer":
			s.set(from, name, "true")
		case value == "-1" && (name == "bf_interval" || name == "sched_interval"):
			s.set(from, name, "never")
		case slices.Contains(modelledParameters, name):
			s.set(from, name, value)
		case !slices.Contains(harmlessParameters, name):
			s.ignore(item)
		}
	}
	for _, key := range ignoredKeys {
		from := s.config[key]
		value := strings.ToLower(from.value)
		if !isUnlimited(value) && value != "0" && !noPlugin.MatchString(value) {
			s.ignore(from.key)
		}
	}
}

func (s *site) implyPriority() {
	// Multifactor is the default since 23.11, and with no weights it orders as basic does.
	s.copyPlugin(s.config["prioritytype"], "priority", "priority/")
	for _, name := range []string{"age", "fairshare", "job_size", "partition", "qos", "tres"} {
		s.copy(s.config["priorityweight"+strings.ReplaceAll(name, "_", "")], "weight_"+name)
	}
	s.copy(s.config["priorityfavorsmall"], "favor_small")
	s.copyMinutes(s.config["prioritydecayhalflife"], "decay_half_life")
	s.copyMinutes(s.config["prioritycalcperiod"], "calc_period")
	s.copyMinutes(s.config["prioritymaxage"], "max_age")
	from := s.config["priorityflags"]
	for _, flag := range list(strings.ToLower(from.value)) {
		switch flag {
		case "no_normal_all":
			for _, each := range []string{"no_normal_part", "no_normal_qos", "no_normal_tres"} {
				s.set(from, each, "true")
			}
		case "no_normal_part", "no_normal_qos", "no_normal_tres", "small_relative_to_time", "max_tres":
			s.set(from, flag, "true")
		case "fair_tree", "calculate_running":
		default:
			s.ignore("PriorityFlags=" + strings.ToUpper(flag))
		}
	}
}

func (s *site) implySelection() {
	if from := s.config["selecttype"]; strings.EqualFold(from.value, "select/linear") {
		s.set(from, "exclusive", "true")
	}
	from := s.config["selecttypeparameters"]
	for _, flag := range list(strings.ToUpper(from.value)) {
		switch {
		case flag == "CR_LLN":
			s.set(from, "lln", "true")
		case flag == "CR_PACK_NODES" || flag == "CR_MEMORY" || strings.HasPrefix(flag, "CR_SOCKET"):
			s.ignore(flag)
		}
	}
}

func (s *site) implyPreemption() {
	if from := s.config["preempttype"]; !isUnset(from.value) {
		s.copyPlugin(from, "preempt", "preempt/")
	}
	s.copyPreemptMode(s.config["preemptmode"], "preempt_mode")
	s.copyMinutes(s.config["preemptexempttime"], "preempt_exempt_time")
	s.copy(s.config["jobrequeue"], "job_requeue")
	for _, item := range list(s.config.text("preemptparameters")) {
		if !isUnset(item) && !strings.EqualFold(item, "send_user_signal") {
			s.ignore("PreemptParameters=" + item)
		}
	}
}

func (s *site) copyPreemptMode(from setting, key string) {
	from.value = s.preemptMode(from.value)
	s.copy(from, key)
}

// preemptMode returns off, requeue, cancel, or nothing for "as the cluster".
func (s *site) preemptMode(value string) (mode string) {
	for _, word := range list(strings.ToLower(value)) {
		switch word {
		case "off", "requeue", "cancel":
			mode = word
		case "cluster":
		default:
			s.ignore("PreemptMode=" + strings.ToUpper(word))
			mode = cmp.Or(mode, "off")
		}
	}
	return mode
}

func (s *site) implyPartition(name string, p fields) {
	prefix := "partition." + name + "."
	if isDefault, _ := parse.Bool(p.text("default")); isDefault {
		s.set(p["default"], "default_partition", name)
	}
	// Every partition is mentioned, so that priorities are scaled over them all.
	one := setting{value: "1", file: p["partitionname"].file, line: p["partitionname"].line}
	s.copy(cmp.Or(p["prioritytier"], p["priority"], one), prefix+"tier")
	s.copy(cmp.Or(p["priorityjobfactor"], p["priority"], one), prefix+"job_factor")
	s.copyMinutes(p["maxtime"], prefix+"max_time")
	s.copyMinutes(p["defaulttime"], prefix+"default_time")
	s.copy(p["maxnodes"], prefix+"max_nodes_per_job")
	s.copy(p["qos"], prefix+"qos")
	s.copy(p["lln"], prefix+"lln")
	s.copy(p["tresbillingweights"], prefix+"billing")
	s.copyPreemptMode(p["preemptmode"], prefix+"preempt_mode")
	if p.text("gracetime") != "0" {
		s.copy(p["gracetime"], prefix+"grace_time")
	}
	switch from := p["exclusive"]; strings.ToUpper(from.value) {
	case "NODE":
		s.set(from, prefix+"exclusive", "true")
	case "", "NO":
	default:
		s.ignore("Exclusive=" + from.value)
	}
	switch from := cmp.Or(p["oversubscribe"], p["shared"]); strings.ToUpper(from.value) {
	case "EXCLUSIVE":
		s.set(from, prefix+"exclusive", "true")
	case "", "NO", "FORCE:1":
	default:
		s.ignore("OverSubscribe=" + from.value)
	}
	for _, key := range slices.Sorted(maps.Keys(p)) {
		from := p[key]
		usual := isUnlimited(from.value) || slices.Contains([]string{"0", "1", "NO", "UP"}, strings.ToUpper(from.value))
		if !usual && slices.Contains(ignoredPartitionKeys, key) {
			s.ignore("a partition's " + from.key)
		}
	}
}
