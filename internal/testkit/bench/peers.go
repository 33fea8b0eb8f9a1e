package main

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

var (
	//go:embed drivers/helios.py
	heliosDriver string
	//go:embed drivers/elasticflow.py
	elasticFlowDriver string
)

// needs skips a case whose peer or data is missing.
func (b *bench) needs(flag, value string) error {
	if value == "" {
		return fmt.Errorf("%w: give -%s", errSkipped, flag)
	}
	if _, err := os.Stat(b.data); err != nil {
		return fmt.Errorf("%w: give -data (%w)", errSkipped, err)
	}
	return nil
}

func againstHelios(b *bench) (commands, error) {
	data := filepath.Join(b.data, "recorded", "helios")
	vcs, jobs := filepath.Join(data, "vcs.csv"), filepath.Join(data, "jobs.csv")
	return commands{
		ours:   []string{b.rehearse, "run", "--cluster", vcs, "--workload", jobs, "--placement", "consolidate"},
		theirs: []string{b.python, "-c", heliosDriver, b.helios, vcs, jobs, b.dir}, peer: true,
	}, b.needs("helios", b.helios)
}

func againstElasticFlow(b *bench) (commands, error) {
	data := filepath.Join(b.data, "recorded", "elasticflow")
	return commands{
		ours: []string{b.rehearse, "run", "--workload", filepath.Join(data, "elasticVpollux_e.csv"),
			"--policy", "elasticflow", "--set", "workload.throughputs=" + filepath.Join(data, "throughputs_T4"),
			"--set", "nodes.t4.count=16", "--set", "nodes.t4.gpu=4", "--set", "elasticflow.slot=60s",
			"--set", "elasticflow.joint_admission=true", "--set", "elasticflow.overheads=true"},
		theirs: []string{b.python, "-c", elasticFlowDriver, b.elasticflow, filepath.Join(b.dir, "elasticflow")},
		peer:   true,
	}, b.needs("elasticflow", b.elasticflow)
}

// simon reads a folder of Kubernetes objects and two configuration files.
const (
	simonNode = `{apiVersion: v1, kind: Node, metadata: {name: %[1]s,
    labels: {alibabacloud.com/gpu-card-model: %[5]s, kubernetes.io/hostname: %[1]s}},
  status: {capacity: &all {cpu: %[2]sm, memory: %[3]sMi, pods: "1001",
    alibabacloud.com/gpu-count: "%[4]s", alibabacloud.com/gpu-milli: "%[4]s000"}, allocatable: *all}}`
	simonPod = `{apiVersion: v1, kind: Pod, metadata: {name: %[1]s, namespace: bench, annotations: {%[4]s}},
  spec: {containers: [{name: main, image: none,
    resources: {requests: &all {cpu: %[2]sm, memory: %[3]sMi}, limits: *all}}]}}`
	simonCluster = `apiVersion: simon/v1alpha1
kind: Config
metadata: {name: bench}
spec:
  cluster: {customConfig: objects}
  customConfig:
    shufflePod: true
    workloadTuningConfig: {ratio: 1.3, seed: 42}
    typicalPodsConfig: {isInvolvedCpuPods: true, podPopularityThreshold: 95, podIncreaseStep: 1}`
	simonScheduler = `apiVersion: kubescheduler.config.k8s.io/v1beta1
kind: KubeSchedulerConfiguration
percentageOfNodesToScore: 100
profiles:
- schedulerName: simon-scheduler
  plugins:
    filter: {enabled: [{name: Open-Gpu-Share}]}
    score: {disabled: [{name: "*"}], enabled: [{name: FGDScore, weight: 1000}]}
    reserve: {enabled: [{name: Open-Gpu-Share}]}
    bind: {disabled: [{name: DefaultBinder}], enabled: [{name: Simon}]}
  pluginConfig:
  - {name: FGDScore, args: {dimExtMethod: share, normMethod: max}}
  - {name: Open-Gpu-Share, args: {dimExtMethod: share, normMethod: max, gpuSelMethod: FGDScore}}`
)

// againstSimon packs every tenth pod of the default openb trace on every tenth node.
func againstSimon(b *bench) (commands, error) {
	if err := b.needs("simon", b.simon); err != nil {
		return commands{}, err
	}
	dir := filepath.Join(b.dir, "simon")
	simon, err := filepath.Abs(b.simon)
	errs := []error{err, os.MkdirAll(filepath.Join(dir, "objects"), 0o755)}
	write := func(name, text string) {
		errs = append(errs, os.WriteFile(filepath.Join(dir, name), []byte(text+"\n"), 0o644))
	}
	// tenth writes every tenth row twice: as a table for Rehearse, and as objects for simon.
	tenth := func(name string, object func(cells []string) string) string {
		data, err := os.ReadFile(filepath.Join(b.data, "traces", "alibaba-openb-2023", name))
		errs = append(errs, err)
		lines := strings.Split(strings.TrimSpace(string(data)), "\n")
		kept := lines[:1]
		for i := 1; i < len(lines); i += 10 {
			cells := strings.Split(lines[i], ",")
			write(filepath.Join("objects", cells[0]+".yaml"), "# YAML, not JSON\n"+object(cells))
			kept = append(kept, lines[i])
		}
		write(name, strings.Join(kept, "\n"))
		return filepath.Join(dir, name)
	}
	write("cluster.yaml", simonCluster)
	write("scheduler.yaml", simonScheduler)
	nodes := tenth("openb_node_list_gpu_node.csv", func(c []string) string {
		return fmt.Sprintf(simonNode, c[0], c[1], c[2], c[3], c[4])
	})
	pods := tenth("openb_pod_list_default.csv", func(c []string) string {
		gpu := ""
		if c[3] != "0" {
			gpu = fmt.Sprintf("alibabacloud.com/gpu-count: %q, alibabacloud.com/gpu-milli: %q", c[3], c[4])
		}
		return fmt.Sprintf(simonPod, c[0], c[1], c[2], gpu)
	})
	return commands{
		ours:   []string{b.rehearse, "pack", "--cluster", nodes, "--workload", pods, "--placement", "fgd"},
		theirs: []string{simon, "apply", "--extended-resources", "gpu", "-f", "cluster.yaml", "-s", "scheduler.yaml"},
		peer:   true, dir: dir,
	}, errors.Join(errs...)
}
