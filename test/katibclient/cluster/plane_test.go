//go:build linux

package cluster

import (
	"context"
	"errors"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	katibconfig "github.com/kubeflow/katib/pkg/apis/config/v1beta1"
	katibapis "github.com/kubeflow/katib/pkg/apis/controller"
	controllers "github.com/kubeflow/katib/pkg/controller.v1beta1"
	"github.com/kubeflow/katib/pkg/controller.v1beta1/consts"
	webhooks "github.com/kubeflow/katib/pkg/webhook/v1beta1"
	"github.com/spf13/viper"
	batch "k8s.io/api/batch/v1"
	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

const (
	// patience bounds every wait, so that an experiment that hangs is reported.
	patience = 5 * time.Minute
	poll     = 20 * time.Millisecond
)

// plane serves all the tests, one at a time, and ends with the process.
var plane *controlPlane

type controlPlane struct {
	// Client goes straight to the API server.
	client.Client
	// cache is what Katib's controllers see.
	cache      client.Reader
	kubeconfig string
	routes     *routes
}

func startControlPlane(logs io.Writer) (*controlPlane, error) {
	logger := zap.New(zap.WriteTo(logs))
	logf.SetLogger(logger)
	klog.SetLogger(logger)
	if err := errors.Join(katibapis.AddToScheme(scheme.Scheme), katibconfig.AddToScheme(scheme.Scheme)); err != nil {
		return nil, err
	}
	p := &controlPlane{kubeconfig: filepath.Join(work, "kubeconfig"), routes: newRoutes()}
	if err := serveDatabase(p.routes); err != nil {
		return nil, err
	}
	env, err := startServers(logs)
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(p.kubeconfig, env.KubeConfig, 0o600); err != nil {
		return nil, err
	}
	p.Client, err = client.New(env.Config, client.Options{})
	if err != nil {
		return nil, err
	}
	katibNamespace := &core.Namespace{ObjectMeta: meta.ObjectMeta{Name: consts.DefaultKatibNamespace}}
	if err := p.Create(context.Background(), katibNamespace); err != nil {
		return nil, err
	}
	p.cache, err = startKatib(env)
	return p, err
}

// startServers starts etcd and the API server, and gives it Katib's resources and webhooks.
func startServers(logs io.Writer) (*envtest.Environment, error) {
	components := filepath.Join(katibSource, "manifests/v1beta1/components")
	env := &envtest.Environment{
		UseExistingCluster:       new(false),
		BinaryAssetsDirectory:    tools,
		ControlPlaneStartTimeout: patience,
		CRDDirectoryPaths:        []string{filepath.Join(components, "crd")},
		ErrorIfCRDPathMissing:    true,
		WebhookInstallOptions: envtest.WebhookInstallOptions{
			Paths:            []string{filepath.Join(components, "webhook/webhooks.yaml")},
			LocalServingHost: "127.0.0.1",
		},
	}
	env.ControlPlane.Etcd = &envtest.Etcd{Out: logs, Err: logs}
	server := env.ControlPlane.GetAPIServer()
	server.Err = logs
	// With no default route the server cannot pick an address, and loopback may not be published as one.
	server.Configure().Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none")
	_, err := env.Start()
	return env, err
}

// startKatib does what the main function of katib-controller does, with no listener but the webhooks'.
func startKatib(env *envtest.Environment) (cache client.Reader, err error) {
	viper.Set(consts.ConfigExperimentSuggestionName, katibconfig.DefaultExperimentSuggestionName)
	viper.Set(consts.ConfigEnableGRPCProbeInSuggestion, true)
	viper.Set(consts.ConfigTrialResources, []schema.GroupVersionKind{batch.SchemeGroupVersion.WithKind("Job")})
	m, err := manager.New(env.Config, manager.Options{Metrics: metrics.Options{BindAddress: "0"}})
	if err != nil {
		return nil, err
	}
	hooks := webhook.NewServer(webhook.Options{
		Host:    env.WebhookInstallOptions.LocalServingHost,
		Port:    env.WebhookInstallOptions.LocalServingPort,
		CertDir: env.WebhookInstallOptions.LocalServingCertDir,
	})
	if err := errors.Join(controllers.AddToManager(m), webhooks.AddToManager(m, hooks)); err != nil {
		return nil, err
	}
	go func() { log.Fatal("Katib's controllers stopped: ", m.Start(context.Background())) }()
	<-m.Elected()
	listening := func(context.Context) (bool, error) { return hooks.StartedChecker()(nil) == nil, nil }
	return m.GetCache(), wait.PollUntilContextTimeout(context.Background(), poll, patience, true, listening)
}

// patch runs the installation script against this control plane.
func (p *controlPlane) patch(args ...string) error {
	cmd := exec.Command(filepath.Join(repository, "deploy/katib/katib-config-patch.sh"), args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+p.kubeconfig)
	return run(cmd)
}
