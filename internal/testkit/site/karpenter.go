package site

import (
	"fmt"
	"io"
)

// nodePools has one for CPUs and a tainted one for GPUs, with Karpenter's default disruption, and a DaemonSet.
func nodePools(w io.Writer) {
	const pool = `---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: %s}
spec:
  template:
    spec:
      requirements: [{key: karpenter.k8s.aws/instance-gpu-name, operator: %s}]
      taints: [%s]
`
	fmt.Fprintf(w, pool, "cpu", "DoesNotExist", "")
	fmt.Fprintf(w, pool, "gpu", "Exists", "{key: nvidia.com/gpu, effect: NoSchedule}")
	fmt.Fprint(w, `---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  template:
    spec:
      containers: [{name: agent, resources: {requests: {cpu: 200m, memory: 256Mi}}}]
      tolerations: [{operator: Exists}]
`)
}

// instanceTypes lists 800, each on demand. Every type of the site has 50 families, which differ in their CPUs, memory
// and price, and every family has four sizes that double.
func instanceTypes(w io.Writer) {
	const families, sizes = 50, 4
	separator := "["
	for _, t := range nodeTypes {
		for family := range families {
			for size := range sizes {
				fmt.Fprintln(w, separator, t.instanceType(family, 1<<size))
				separator = ","
			}
		}
	}
	fmt.Fprintln(w, "]")
}

// instanceType returns one in JSON. Its size is in GPUs, or in eighths of the type if it has none.
func (t *nodeType) instanceType(family, size int) string {
	part, labels, gpus := float64(size)/8, "", 0
	if t.gpus > 0 {
		part, gpus = float64(size)/float64(t.gpus), size
		labels = fmt.Sprintf(`"karpenter.k8s.aws/instance-gpu-name": %q`, t.name)
	}
	cpus, memory := 0.5+0.125*float64(family%10), 0.5+0.25*float64(family/10)
	return fmt.Sprintf(`{"name": "%s-%d.%dx", "labels": {%s}, "prices": {"on-demand": %.4f}, `+
		`"capacity": {"cpu": "%.0f", "memory": "%.0fGi", "nvidia.com/gpu": "%d", "pods": "110"}}`,
		t.name, family, size, labels, t.price*part*(2+cpus+memory)/4,
		float64(t.cpus)*part*cpus, float64(t.gib)*part*memory, gpus)
}
