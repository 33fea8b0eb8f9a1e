package cli

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/rehearse/rehearse/internal/report"
)

// testCents points at a candidate of a plan that costs more than four digits can write.
func testCents(t *testing.T, b *browser) {
	nodes := inputFile(t, "c.yaml", "nodes: [{name: n, count: 1, cpu: 8, gpu: 8, price: 109.57}]")
	jobs := inputFile(t, "j.csv", "submit,duration,gpus\n0,1h,8\n")
	plan := with("plan --vary policy=fifo,easy --require wait_s.p95<=1h", "--cluster", nodes, "--workload", jobs)
	b.open(t, written(t, plan...), 1200, "light")
	chart := block("Candidates tried")
	box := b.reach(t, chart+`.querySelector(".u-over")`)
	b.do(t, chromedp.MouseEvent("mouseMoved", box.X+box.Width/2, box.Y+box.Height-4))
	wantText(t, ask[string](t, b, chart+`.querySelector(".tip").innerText`), "Cost: $109.57")
}

// testNodeNames has two nodes whose names differ only in the middle.
func testNodeNames(t *testing.T, b *browser) {
	nodes := inputFile(t, "c.yaml",
		"nodes: [{name: g6.12xlarge, count: 1, cpu: 8, gpu: 4}, {name: g6.48xlarge, count: 1, cpu: 8, gpu: 8}]")
	jobs := inputFile(t, "j.csv", "submit,duration,gpus\n0,1h,8\n0,1h,4\n")
	b.open(t, written(t, "run", "--cluster", nodes, "--workload", jobs), 1200, "light")
	svg := string(b.save(t, "Occupancy by node", "svg"))
	wantText(t, svg, ">g6.12xlarge-0<")
	wantText(t, svg, ">g6.48xlarge-0<")
	const plot = `.querySelector(".u-over")`
	occupancy, queue := b.reach(t, block("Occupancy by node")+plot), b.reach(t, block("Queue")+plot)
	if occupancy.X != queue.X || occupancy.Width != queue.Width {
		t.Errorf("the map is at %v, out of line with the queue at %v", occupancy, queue)
	}
}

func TestPageDrawsNoTotalThatRepeatsTheGoal(t *testing.T) {
	compare := with("compare ../../examples/pbt/experiment.yaml --set tune.goal=0.2 --set trial.duration=20m " +
		"--set nodes.slot.price=2 --vary tune.algorithm=random,pbt")
	html := string(contentOf(t, written(t, compare...), report.PageName))
	for title, want := range map[string]bool{
		"Time to goal": true, "Cost to goal": true, "Time in all": false, "Cost in all": false,
	} {
		if got := strings.Contains(html, "<h3>"+title+"</h3>"); got != want {
			t.Errorf("%s is drawn: %v, want %v", title, got, want)
		}
	}
}
