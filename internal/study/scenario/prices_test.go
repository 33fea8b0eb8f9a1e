package scenario

import (
	"context"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/base/input"
)

func rayHead(cloud, config string) string {
	return fmt.Sprintf("provider: {type: %s}\nhead_node_type: h\navailable_node_types:\n  h: {node_config: %s}",
		cloud, config)
}

func oneTask(duration string) string {
	return "jobs: [{duration: " + duration + ", resources: {CPU: 1}}]"
}

func TestMinimumBilling(t *testing.T) {
	p5 := rayHead("aws", "{InstanceType: p5.48xlarge}")
	withWorkers := rayHead("aws", "{InstanceType: m5.large}, resources: {CPU: 0}") +
		"\n  w: {node_config: {InstanceType: m5.xlarge}, max_workers: 1}"
	brief := []string{"autoscaler.startup_delay", "5s", "autoscaler.idle_timeout", "1s", "run.until", "idle"}
	for _, c := range []struct {
		cluster, duration string
		settings          []string
		dollarSeconds     float64 // the price for an hour times the seconds billed
	}{
		{p5, "10s", nil, 55.04 * 60},
		{p5, "90s", nil, 55.04 * 90},
		{p5, "10s", []string{"nodes.h.price", "30"}, 30 * 60},
		{p5, "10s", []string{"nodes.h.spot", "true"}, 26.4192 * 60},
		{rayHead("gcp", "{machineType: n1-standard-4}"), "10s", nil, 0.19 * 60},
		{rayHead("azure", "{azure_arm_parameters: {vmSize: Standard_D4s_v3}}"), "10s", nil, 0.192 * 10},
		{withWorkers, "10s", append([]string{"autoscaler", "ray-v1"}, brief...), (0.096 + 0.192) * 60},
		{withWorkers, "10s", append([]string{"autoscaler", "ray-v2"}, brief...), (0.096 + 0.192) * 60},
		{withWorkers, "10s", append([]string{"autoscaler", "cheapest"}, brief...), (0.096 + 0.192) * 60},
	} {
		res := played(t, fromTexts(t, c.cluster, oneTask(c.duration), c.settings...))
		if got := *res.CostUSD * 3600; math.Abs(got-c.dollarSeconds) > 1e-6 {
			t.Errorf("%+v: got %v", c, got)
		}
	}
	hours := played(t, fromTexts(t, p5, oneTask("10s"))).CostByType[0].NodeHours
	if math.Round(hours.Idle*3600) != 50 {
		t.Errorf("the unused 50 s are not idle time: %+v", hours)
	}
}

func TestPricesFromAFile(t *testing.T) {
	const own = "instance_type,price,spot_price,cpu,memory_gib\nM5.large,2,0.5,,\nz9.mega,7,,8,32\n"
	const dump = `{"apiVersion": "v1", "items": [{"kind": "Node", "status": {"allocatable": {"cpu": "2"}},
		"metadata": {"name": "n", "labels": {"node.kubernetes.io/instance-type": "m5.large"}}}]}`
	for _, c := range []struct {
		cluster  string
		settings []string
		want     float64
	}{
		{rayHead("aws", "{InstanceType: m5.large}"), nil, 2},
		{rayHead("aws", "{InstanceType: m5.large}"), []string{"nodes.h.spot", "true"}, 0.5},
		{rayHead("aws", "{InstanceType: z9.mega}"), nil, 7},
		{rayHead("aws", "{InstanceType: m5.xlarge}"), nil, 0.192},
		{dump, nil, 2},
	} {
		res := played(t, fromTexts(t, c.cluster, oneTask("1h"), append(c.settings, "prices", own)...))
		if math.Abs(*res.CostUSD-c.want) > 1e-9 {
			t.Errorf("%+v: got %v", c, *res.CostUSD)
		}
	}
}

func TestFaultyPricesAreRefused(t *testing.T) {
	for prices, want := range map[string]string{
		"type,cost\nm5.large,1\n":                       "not a table of prices",
		"instance_type,price\nm5.large,0\n":             "prices:2: price: the price is 0",
		"instance_type,price\nm5.large,cheap\n":         "dollars for one node and hour",
		"instance_type,price\nm5.large,1\nm5.large,2\n": "listed twice",
		"instance_type,price,cpu\nz9.mega,1,4\n":        "no memory",
	} {
		s := fromTexts(t, rayHead("aws", "{InstanceType: m5.large}"), oneTask("1h"), "prices", prices)
		_, err := s.Simulate(context.Background(), Options{})
		if !input.IsBad(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAnUnpricedTypeIsNotFree(t *testing.T) {
	res := played(t, fromTexts(t, rayHead("aws", "{InstanceType: p5e.48xlarge}"), oneTask("1h")))
	if res.CostUSD != nil {
		t.Errorf("got %v", *res.CostUSD)
	}
	checkNote(t, res, "The price of h (p5e.48xlarge) is unknown")
}
