//go:build linux

package cluster

import (
	"context"
	"log"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	common "github.com/kubeflow/katib/pkg/apis/controller/common/v1beta1"
	api "github.com/kubeflow/katib/pkg/apis/manager/v1beta1"
	dbclient "github.com/kubeflow/katib/pkg/common/v1beta1"
	collector "github.com/kubeflow/katib/pkg/metricscollector/v1beta1/file-metricscollector"
	"google.golang.org/grpc"
	core "k8s.io/api/core/v1"
)

// collect does the work of the sidecar that Katib's webhook added, with Katib's own parser.
func collect(sidecar core.Container, volumes map[string]string) error {
	flag := func(name string) string { return sidecar.Args[slices.Index(sidecar.Args, name)+1] }
	file := filepath.Join(volumes[common.MetricsVolume], filepath.Base(flag("-path")))
	names := strings.Split(flag("-m"), ";")
	found, err := collector.CollectObservationLog(file, names, nil, common.FileFormat(flag("-format")))
	if err != nil {
		return err
	}
	report := &api.ReportObservationLogRequest{TrialName: flag("-t"), ObservationLog: found}
	_, err = dbclient.ReportObservationLog(report)
	return err
}

// database is Katib's DB manager, in memory.
type database struct {
	mu      sync.Mutex
	byTrial map[string][]*api.MetricLog
}

func serveDatabase(r *routes) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	server := grpc.NewServer()
	api.RegisterDBManagerServer(server, &database{byTrial: map[string][]*api.MetricLog{}})
	r.add(dbclient.GetDBManagerAddr(), listener.Addr().String())
	go func() { log.Fatal("the database stopped: ", server.Serve(listener)) }()
	return nil
}

func (d *database) ReportObservationLog(
	_ context.Context, req *api.ReportObservationLogRequest,
) (*api.ReportObservationLogReply, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.byTrial[req.TrialName] = append(d.byTrial[req.TrialName], req.ObservationLog.MetricLogs...)
	return &api.ReportObservationLogReply{}, nil
}

func (d *database) GetObservationLog(
	_ context.Context, req *api.GetObservationLogRequest,
) (*api.GetObservationLogReply, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	found := &api.ObservationLog{}
	for _, entry := range d.byTrial[req.TrialName] {
		if entry.Metric.Name == req.MetricName {
			found.MetricLogs = append(found.MetricLogs, entry)
		}
	}
	return &api.GetObservationLogReply{ObservationLog: found}, nil
}

func (d *database) DeleteObservationLog(
	_ context.Context, req *api.DeleteObservationLogRequest,
) (*api.DeleteObservationLogReply, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.byTrial, req.TrialName)
	return &api.DeleteObservationLogReply{}, nil
}
