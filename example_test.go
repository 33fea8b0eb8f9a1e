package rehearse_test

import (
	"context"
	"fmt"
	"log"

	"github.com/rehearse/rehearse"
	"github.com/rehearse/rehearse/policy"
)

// A queue order and a placement of one's own, against plain FIFO.
func Example() {
	base, err := rehearse.Load("examples/cluster/size.yaml")
	if err != nil {
		log.Fatal(err)
	}
	leastGPUTime := policy.OrderFunc(func(j policy.Job) float64 { return j.Resources.GPU * j.TimeLimit })
	fewestIdleGPUs := policy.PlacementFunc(func(_ policy.Resources, n policy.Node) float64 {
		return -float64(n.IdleGPUs)
	})

	for _, s := range []*rehearse.Scenario{base, base.WithOrder(leastGPUTime).WithPlacement(fewestIdleGPUs)} {
		result, err := s.Run(context.Background())
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%d jobs waited %.0f minutes on average\n", result.Jobs.Completed, result.Wait.Mean/60)
	}
	// Output:
	// 1500 jobs waited 322 minutes on average
	// 1500 jobs waited 6 minutes on average
}

func ExampleScenario_Compare() {
	s := rehearse.New().Set("cluster", "examples/cluster/cluster.yaml").Set("workload", "examples/cluster/jobs.csv")
	outcomes, err := s.Compare(context.Background(),
		[]rehearse.Vary{{Key: "nodes.a100.count", Values: []string{"8", "12"}}})
	if err != nil {
		log.Fatal(err)
	}
	for _, o := range outcomes {
		fmt.Printf("%s nodes: p95 wait %.0f minutes\n", o.Settings["nodes.a100.count"], o.Result.Wait.P95/60)
	}
	// Output:
	// 8 nodes: p95 wait 540 minutes
	// 12 nodes: p95 wait 130 minutes
}
