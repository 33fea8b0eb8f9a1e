package ray

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/price"
	"github.com/rehearse/rehearse/internal/read/source"
	"github.com/rehearse/rehearse/internal/read/table"
	"github.com/rehearse/rehearse/internal/read/yamldoc"
)

// defaultMaxWorkers is Ray's limit on all workers, whatever the types allow.
const defaultMaxWorkers = 2

var (
	topKeys = strings.Fields(`cluster_name max_workers upscaling_speed idle_timeout_minutes provider auth docker
		head_node_type available_node_types file_mounts cluster_synced_files file_mounts_sync_continuously
		rsync_exclude rsync_filter metadata initialization_commands setup_commands head_setup_commands
		worker_setup_commands head_start_ray_commands worker_start_ray_commands no_restart min_workers`)
	oldKeys = strings.Fields(`head_node worker_nodes initial_workers target_utilization_fraction autoscaling_mode
		worker_default_node_type`)
	typeKeys = strings.Fields(`node_config min_workers max_workers idle_timeout_s resources labels priority
		initialization_commands worker_setup_commands docker`)

	clusterKey = regexp.MustCompile(`(?m)^["']?(available_node_types|head_node_type|head_node|cluster_name|provider)` +
		`["']?\s*:|"(available_node_types|cluster_name)"\s*:\s*["{].*(?s:.*)"provider"\s*:`)
	placeholder = regexp.MustCompile(`(?m)^[^#\n]*\{[{%]`)
	startFlag   = regexp.MustCompile(`--(num-cpus|num-gpus|memory|resources|labels)\b`)
)

// MatchCluster reports whether text starts like a cluster file for `ray up`.
func MatchCluster(head string, _ table.Options) bool { return clusterKey.MatchString(head) }

// ReadCluster reads a cluster file for `ray up`.
func ReadCluster(f *source.File, opts table.Options) (*model.Document, error) {
	text, err := f.Text()
	if err != nil {
		return nil, err
	}
	top, err := yamldoc.Parse(f.Name, text)
	if err != nil {
		if at := placeholder.FindStringIndex(text); at != nil {
			line := 1 + strings.Count(text[:at[1]], "\n")
			return nil, input.Errorf("this is a template with unfilled {{ }} placeholders, not valid YAML").
				At(f.Name, line).Fix("render it first, or write the values in")
		}
		return nil, err
	}
	r := &clusterReader{reader: newReader("ray-cluster"), top: top, prices: opts.Prices}
	r.Fail(top.Only(slices.Concat(topKeys, oldKeys)...))
	provider := top.Get("provider", "type")
	r.cloud = r.Text(provider)
	if r.cloud == "" {
		r.Fail(provider.Errorf("the provider is missing").Fix("add `provider: {type: aws}`, or gcp or azure"))
	}
	if cloud := strings.ToLower(strings.Trim(r.cloud, " .")); cloud != r.cloud && providerDefaults[cloud] != "" {
		r.Fail(provider.Errorf("Ray knows no provider %s", parse.Quote(r.cloud)).Fix("write %s", cloud))
	}
	r.maxWorkers = yamldoc.Read(r, top.Get("max_workers"), parse.Count, defaultMaxWorkers)
	if r.Err == nil {
		r.readTypes()
		r.readSettings()
		r.warn()
	}
	return r.result()
}

type clusterReader struct {
	*reader
	top        yamldoc.Value
	cloud      string
	prices     price.List
	maxWorkers int
}

// providerDefaults has the node types that Ray lays a file over.
var providerDefaults = map[string]string{
	"aws": `
ray.head.default: {node_config: {InstanceType: m5.large}}
ray.worker.default: {node_config: {InstanceType: m5.large, InstanceMarketOptions: {MarketType: spot}}}`,
	"gcp": `
ray_head_default: {resources: {CPU: 2}, node_config: {machineType: n1-standard-2}}
ray_worker_small: {resources: {CPU: 2}, node_config: {machineType: n1-standard-2, scheduling: {preemptible: true}}}`,
	"azure": `
ray.head.default: {resources: {CPU: 2}, node_config: {azure_arm_parameters: {vmSize: Standard_D2s_v3}}}
ray.worker.default: {resources: {CPU: 2},
  node_config: {azure_arm_parameters: {vmSize: Standard_D2s_v3, priority: Spot}}}`,
}

func (r *clusterReader) readTypes() {
	builtIn, err := yamldoc.Parse(r.top.File, cmp.Or(providerDefaults[r.cloud], "{}"))
	r.Fail(err)
	given := r.top.Get("available_node_types")
	defaults, types := r.Fields(builtIn), r.Fields(given)
	switch {
	case given.Exists():
	case r.top.Get("head_node").Exists() || r.top.Get("worker_nodes").Exists():
		r.readOldTypes(defaults)
		return
	case len(defaults) == 0:
		r.Fail(given.Errorf("provider %s has no default node types", parse.Quote(r.cloud)).
			Fix("list them, with their resources"))
		return
	default:
		types = defaults
		r.Note("The file lists no node types, so Ray's defaults for %s apply: a head and spot workers of 2 CPUs each.",
			r.cloud)
	}

	headAt := r.top.Get("head_node_type")
	head := r.Text(headAt)
	if head == "" && len(defaults) > 0 {
		head = defaults[0].Key
	}
	var names []string
	for _, t := range types {
		names = append(names, t.Key)
		r.Fail(t.Only(typeKeys...))
		r.readType(t.Key, t.Value, t.Key == head)
	}
	switch {
	case slices.Contains(names, head):
	case headAt.Exists():
		r.Fail(headAt.Wrap(input.Unknown("node type", head, names)))
	default:
		r.Fail(headAt.Errorf("the head's type is not given").Fix("name one of available_node_types"))
	}
	if r.top.Get("min_workers").Exists() {
		r.Note("Ray ignores a top-level min_workers; set it on a node type.")
	}
}

func (r *clusterReader) readType(name string, v yamldoc.Value, head bool) {
	t := model.NodeType{Name: name, Head: head, Max: r.maxWorkers}
	t.Labels, t.IdleTimeout = r.labels(v.Get("labels")), r.seconds(v.Get("idle_timeout_s"))
	if head {
		t.Count, t.Max = 1, 0
	}
	t.Min = yamldoc.Read(r, v.Get("min_workers"), parse.Count, 0)
	t.Max = yamldoc.Read(r, v.Get("max_workers"), parse.Count, t.Max)
	t.LaunchPriority = yamldoc.Read(r, v.Get("priority"), parse.Int, 0)
	if v.Get("priority").Exists() {
		r.Note("A type's priority needs Ray 2.56. Under ray-v2 it decides only between types of equal score.")
	}
	r.equip(&t, v.Get("node_config"), v.Get("resources"))
	r.add(v, t)
}

// readOldTypes converts head_node and worker_nodes to two types, as Ray does.
func (r *clusterReader) readOldTypes(defaults []yamldoc.Field) {
	for i, key := range []string{"head_node", "worker_nodes"} {
		name, config := []string{"ray-legacy-head-node-type", "ray-legacy-worker-node-type"}[i], r.top.Get(key)
		if len(r.Fields(config)) == 0 && len(defaults) > 0 {
			r.readType(name, defaults[i].Value, i == 0)
			continue
		}
		t := model.NodeType{Name: name, Head: true, Count: 1}
		if i > 0 {
			t = model.NodeType{Name: name, Max: r.maxWorkers}
			t.Min = yamldoc.Read(r, r.top.Get("min_workers"), parse.Count, 0)
		}
		r.equip(&t, config, config.Get("resources"))
		r.add(config, t)
	}
}

func (r *clusterReader) readSettings() {
	speedAt, idleAt := r.top.Get("upscaling_speed"), r.top.Get("idle_timeout_minutes")
	minutes := func(s string) (model.Time, error) { return parse.SpanIn(s, model.Minute) }
	r.set(r.top, "policy", "ray")
	r.set(r.top, "autoscaler", "ray-v2")
	r.set(r.top.Get("max_workers"), "autoscaler.max_workers", r.maxWorkers)
	r.set(speedAt, "autoscaler.upscaling_speed", yamldoc.Read(r, speedAt, parse.Number, 1))
	r.set(idleAt, "autoscaler.idle_timeout", yamldoc.Read(r, idleAt, minutes, 5*model.Minute))
}

func (r *clusterReader) warn() {
	var least, most int
	for _, t := range r.doc.Cluster.Types {
		least += min(t.Min, input.MaxNodes)
		most += min(t.Max, input.MaxNodes)
	}
	switch at := r.top.Get("max_workers"); {
	case least > r.maxWorkers:
		r.Fail(at.Errorf("the limit of %d is below the %d that min_workers add up to", r.maxWorkers, least).
			Fix("set max_workers to %d or more", least))
	case most > r.maxWorkers && !at.Exists():
		r.Note("The node types allow %d workers, but the file has no top-level max_workers, so Ray stops at %d. "+
			"Add one, or try --set autoscaler.max_workers=%d.", most, r.maxWorkers, most)
	case most > r.maxWorkers && r.maxWorkers == defaultMaxWorkers:
		r.Note("The node types allow %d workers, but the top-level max_workers stops Ray at %d. "+
			"Raise it, or try --set autoscaler.max_workers=%d.", most, r.maxWorkers, most)
	}
	if least > 0 {
		r.Note("As after `ray up`, the cluster starts with the head alone and then launches its min_workers. " +
			"Set nodes.NAME.count to start with workers running.")
	}
	old := slices.DeleteFunc(slices.Clone(oldKeys), func(key string) bool { return !r.top.Get(key).Exists() })
	if len(old) > 0 {
		r.Note("Ray 2.54 refuses the old keys %s. Here head_node and worker_nodes stand in for missing node types, "+
			"and other old keys have no effect.", strings.Join(old, ", "))
	}
	for _, key := range []string{"head_start_ray_commands", "worker_start_ray_commands"} {
		commands := r.Texts(r.top.Get(key))
		if flag := startFlag.FindString(strings.Join(commands, "\n")); flag != "" {
			r.Note("%s passes %s, which is not read: only a node type's resources and labels count.", key, flag)
		}
	}
}
