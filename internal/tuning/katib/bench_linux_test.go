package katib

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	api "github.com/kubeflow/katib/pkg/apis/manager/v1beta1"
)

// BenchmarkCall measures a service's CPU time per call and its peak memory, with
// 10,000 trials in each request. SERVICE, if set, is the command of another
// service to measure; it is to listen on $ADDRESS and keep its data in $DATA.
func BenchmarkCall(b *testing.B) {
	const trials, batch = 10_000, 20
	c := &controller{t: b, dir: b.TempDir(), exp: over(pbt(40, "truncation_threshold=0.2"),
		number("lr", api.ParameterType_DOUBLE, "0.0001", "0.02", "0.0001"))}
	var pid int
	if command := os.Getenv("SERVICE"); command != "" {
		pid = c.spawnCommand(command)
	} else {
		pid = c.spawn().Pid
	}
	defer c.stop()
	step := func(n int) {
		for i, t := range c.ask(n) {
			c.finish(t, fmt.Sprint(float64((len(c.trials)+i)*7919%10007)/10007))
		}
	}
	idle := peakMiB(b, pid)
	for len(c.trials) < trials {
		step(batch)
	}
	before := cpuSeconds(b, pid)
	for b.Loop() {
		step(1)
	}
	b.ReportMetric((cpuSeconds(b, pid)-before)*1000/float64(b.N), "server-cpu-ms/call")
	b.ReportMetric(idle, "start-MiB")
	b.ReportMetric(peakMiB(b, pid), "peak-MiB")
}

func (c *controller) spawnCommand(command string) (pid int) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(c.t, err)
	address := listener.Addr().String()
	check(c.t, listener.Close())
	cmd := exec.Command("sh", "-c", "exec "+command)
	cmd.Env = append(os.Environ(), "ADDRESS="+address, "DATA="+c.dir)
	check(c.t, cmd.Start())
	c.dial(address)
	c.stop = func() { _, _, _ = cmd.Process.Kill(), cmd.Wait(), c.conn.Close() }
	for try := 0; try < 100 && c.validate() != nil; try++ {
		time.Sleep(100 * time.Millisecond)
	}
	return cmd.Process.Pid
}

func cpuSeconds(b *testing.B, pid int) float64 {
	const userField, ticksPerSecond = 11, 100 // counting from after the name
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	check(b, err)
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	user, _ := strconv.ParseFloat(fields[userField], 64)
	system, _ := strconv.ParseFloat(fields[userField+1], 64)
	return (user + system) / ticksPerSecond
}

func peakMiB(b *testing.B, pid int) float64 {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	check(b, err)
	kib, _ := strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(text)[1]), 64)
	return kib / 1024
}
