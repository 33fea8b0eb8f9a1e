package slurm

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/model"
)

// guesses lists the ways in which sites most often depart from Slurm's defaults.
// The weights are in the ratios that such sites use: one factor leads, and age breaks ties.
func guesses(settings *config.Values, precedence control.Precedence) []control.Guess {
	cfg := config.Get[Config](settings)
	var all []control.Guess
	add := func(says string, pairs ...string) {
		guess := control.Guess{Says: says}
		for pair := range slices.Chunk(pairs, 2) {
			guess.Settings = append(guess.Settings, model.Setting{Key: prefix + pair[0], Value: pair[1]})
		}
		all = append(all, guess)
	}
	qos := ranking(precedence, func(o *model.Owner) string { return o.QOS })
	byQOS := rankSettings(qos, "qos.%s.priority", "weight_qos", cfg.WeightQOS)
	if cfg.Preempt == preemptByQOS && len(qos) > 1 {
		pairs := slices.Clone(byQOS)
		for _, name := range qos[:len(qos)-1] {
			pairs = append(pairs, "qos."+name+".preempt", qos[len(qos)-1])
		}
		add("QOS go in the order "+strings.Join(qos, ", ")+", and the last is preempted", pairs...)
	}
	if cfg.Priority != basicPriority {
		if len(qos) > 1 {
			add("QOS go in the order "+strings.Join(qos, ", "), byQOS...)
		}
		if queues := ranking(precedence, func(o *model.Owner) string { return o.Queue }); len(queues) > 1 {
			add("partitions go in the order "+strings.Join(queues, ", "),
				rankSettings(queues, "partition.%s.job_factor", "weight_partition", cfg.WeightPartition)...)
		}
		if len(precedence(func(o *model.Owner) string { return o.Account + "/" + o.User })) > 1 {
			add("fair share leads the priority", "weight_fairshare", "10000", "weight_age", "1000")
		}
		add("larger jobs go first", "weight_job_size", "10000", "weight_age", "1000", "favor_small", "false")
		add("smaller jobs go first", "weight_job_size", "10000", "weight_age", "1000", "favor_small", "true")
		add("jobs that are large for their time limit go first",
			"weight_job_size", "1000000", "weight_age", "1000", "small_relative_to_time", "true")
	}
	if cfg.Scheduler == backfilling {
		add("backfill plans a month ahead", "bf_window", "30d", "bf_resolution", "10m")
		add("only the first job of a partition reserves nodes", "bf_job_part_count_reserve", "1")
		for _, jobs := range []string{"100", "40", "20"} {
			add("backfill tests only "+jobs+" jobs", "bf_max_job_test", jobs)
		}
		add("there is no backfill", "scheduler", "builtin")
	}
	return all
}

// ranking lists the names of a trait, from the one whose jobs go first.
func ranking(precedence control.Precedence, trait func(*model.Owner) string) []string {
	names := slices.DeleteFunc(precedence(trait), func(name string) bool { return name == "" })
	slices.Reverse(names)
	return names
}

// rankSettings returns keys and values that give some names falling priorities, and a weight if they have none.
func rankSettings(names []string, keyFormat, weightKey string, weight int) (pairs []string) {
	for i, name := range names {
		pairs = append(pairs, fmt.Sprintf(keyFormat, name), fmt.Sprint(len(names)-i))
	}
	if weight == 0 {
		pairs = append(pairs, weightKey, "10000")
	}
	return pairs
}
