package prometheus

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// The store's times are minutes from zero. Nothing was scraped between gapFrom and gapTo.
var zero = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

const gapFrom, gapTo, end = 600, 660, 1560

func unix(minute int) float64 { return float64(zero.Unix() + 60*int64(minute)) }

// store is samples in the text format of OpenMetrics.
type store struct{ strings.Builder }

// add has a series scraped every minute, from one minute to another.
func (s *store) add(metric, labels string, value float64, from, to int) {
	if !strings.Contains(labels, "cluster=") {
		labels += `,cluster="prod"`
	}
	for minute := from; minute <= to; minute++ {
		// kube-state-metrics comes back from the gap with another address.
		if minute <= gapFrom || minute >= gapTo {
			fmt.Fprintf(s, "%s{%s,instance=\"%t\"} %f %.0f\n", metric, labels, minute < gapTo, value, unix(minute))
		}
	}
}

// fill returns the directory of a database with the samples.
func (s *store) fill(t *testing.T) string {
	for _, program := range []string{"prometheus", "promtool"} {
		_, err := exec.LookPath(program)
		if err != nil && os.Getenv("CI") == "true" {
			t.Fatal(err)
		}
		if err != nil {
			t.Skip(err)
		}
	}
	dir := t.TempDir()
	samples, data := filepath.Join(dir, "samples"), filepath.Join(dir, "data")
	check(t, os.WriteFile(samples, []byte(s.String()+"# EOF\n"), 0o600))
	fill := exec.Command("promtool", "tsdb", "create-blocks-from", "openmetrics", samples, data)
	out, err := fill.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return data
}

// serve runs Prometheus on loopback until the test ends, and returns its URL.
func serve(t *testing.T, data string, flags ...string) string {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	address := free.Addr().String()
	check(t, free.Close())
	flags = append(flags, "--config.file="+os.DevNull, "--storage.tsdb.path="+data, "--web.listen-address="+address)
	server := exec.CommandContext(t.Context(), "prometheus", flags...)
	var log strings.Builder
	server.Stderr = &log
	check(t, server.Start())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = server.Wait() // it is killed
	}()
	t.Cleanup(func() { <-ended })
	for !isReady("http://" + address) {
		select {
		case <-ended:
			t.Fatalf("Prometheus ended:\n%s", &log)
		case <-time.After(50 * time.Millisecond):
		}
	}
	return "http://" + address
}

func isReady(url string) bool {
	reply, err := http.Get(url + "/-/ready")
	if err != nil {
		return false
	}
	_ = reply.Body.Close()
	return reply.StatusCode == http.StatusOK
}
