// Package katib is a suggestion service for Kubeflow Katib: the algorithms of
// package tune behind Katib's gRPC protocol, with their state on the volume.
package katib

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"time"

	api "github.com/kubeflow/katib/pkg/apis/manager/v1beta1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	healthapi "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection"
)

const (
	// DefaultAddress and DefaultDataDir are what Katib expects of an image.
	DefaultAddress = ":6789"
	DefaultDataDir = "/opt/katib/data"

	// probedName is what Katib's probes ask about. It is not the service's real name.
	probedName      = "manager.v1beta1.Suggestion"
	maxRequestBytes = 64 << 20
	// shutdownGrace is within the 30 s that Kubernetes allows a pod by default.
	shutdownGrace = 20 * time.Second
)

// Options configure the service.
type Options struct {
	DataDir string
	// Prune removes the checkpoints that no trial can need any more.
	Prune bool
	Log   io.Writer
}

// Serve answers on the listener until ctx ends, and then lets calls in progress finish.
func Serve(ctx context.Context, listener net.Listener, o Options) error {
	dir, err := filepath.Abs(o.DataDir)
	if err == nil {
		err = os.MkdirAll(dir, 0o755)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("cannot use the data directory: %w", err), listener.Close())
	}
	log := slog.New(slog.NewTextHandler(o.Log, nil))
	svc := &service{dataDir: dir, prune: o.Prune, log: log, open: map[string]*experiment{}}
	defer svc.close()

	server := grpc.NewServer(grpc.MaxRecvMsgSize(maxRequestBytes), grpc.ForceServerCodecV2(newCodec()))
	register(server, svc)
	probes := health.NewServer()
	for _, name := range []string{probedName, api.Suggestion_ServiceDesc.ServiceName} {
		probes.SetServingStatus(name, healthapi.HealthCheckResponse_SERVING)
	}
	healthapi.RegisterHealthServer(server, probes)
	reflection.Register(server)

	defer context.AfterFunc(ctx, func() {
		probes.Shutdown()
		defer time.AfterFunc(shutdownGrace, server.Stop).Stop()
		server.GracefulStop()
	})()
	log.Info("serving without authentication, as Katib expects", "address", listener.Addr().String(), "data", dir)
	if err := server.Serve(listener); !errors.Is(err, grpc.ErrServerStopped) {
		return err
	}
	return nil
}
