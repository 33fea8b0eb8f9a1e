//go:build linux

package cluster

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	common "github.com/kubeflow/katib/pkg/apis/controller/common/v1beta1"
	trials "github.com/kubeflow/katib/pkg/apis/controller/trials/v1beta1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials/insecure"
	health "google.golang.org/grpc/health/grpc_health_v1"
	apps "k8s.io/api/apps/v1"
	batch "k8s.io/api/batch/v1"
	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// kubelet runs the Deployment and the Jobs of one namespace, a step at a time. Pods share
// the test's network, so only one service can run at once.
type kubelet struct {
	t         *testing.T
	namespace string
	// volumeMode is that of a new claim's directory, which belongs to root.
	volumeMode os.FileMode
	// holdService keeps a service that has gone from being started again.
	holdService bool

	service    *container
	deployment types.UID // of the service
	starts     int
	jobsRun    map[types.UID]bool
}

func (k *kubelet) step() {
	var deployments apps.DeploymentList
	check(k.t, plane.cache.List(k.t.Context(), &deployments, client.InNamespace(k.namespace)))
	if len(deployments.Items) == 0 || deployments.Items[0].UID != k.deployment {
		k.killService()
	}
	if len(deployments.Items) > 0 && k.service == nil && !k.holdService {
		k.startService(&deployments.Items[0])
	}

	var jobs batch.JobList
	check(k.t, plane.cache.List(k.t.Context(), &jobs, client.InNamespace(k.namespace)))
	for _, job := range jobs.Items {
		switch {
		case k.orphaned(&job):
			only := client.Preconditions{UID: &job.UID}
			err := plane.Delete(k.t.Context(), &job, only, client.PropagationPolicy(meta.DeletePropagationBackground))
			if !apierrors.IsConflict(err) {
				check(k.t, client.IgnoreNotFound(err))
			}
		case !k.jobsRun[job.UID]:
			k.jobsRun[job.UID] = true
			k.runJob(&job)
			return
		}
	}
}

// orphaned reports whether a Job's Trial has been deleted, so that the garbage collector would take the Job.
func (k *kubelet) orphaned(job *batch.Job) bool {
	var trial trials.Trial
	err := plane.cache.Get(k.t.Context(), client.ObjectKeyFromObject(job), &trial)
	check(k.t, client.IgnoreNotFound(err))
	return !meta.IsControlledBy(job, &trial)
}

// createPod returns the pod as the API server and Katib's webhook have amended it.
func (k *kubelet) createPod(template core.PodTemplateSpec, owner *meta.OwnerReference) (*core.Pod, error) {
	pod := &core.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Namespace = k.namespace
	pod.GenerateName = owner.Name + "-"
	pod.OwnerReferences = []meta.OwnerReference{*owner}
	return pod, plane.Create(k.t.Context(), pod)
}

// claimDir returns the directory that holds a claim's files.
func (k *kubelet) claimDir(claim string) string { return filepath.Join(work, k.namespace+"-"+claim) }

// volumes makes a pod's volumes, and returns their directories by name.
func (k *kubelet) volumes(pod *core.Pod) map[string]string {
	dirs := map[string]string{}
	for _, volume := range pod.Spec.Volumes {
		dir := filepath.Join(work, string(pod.UID)+"-"+volume.Name)
		mode := os.FileMode(0o777) // an emptyDir's
		if claim := volume.PersistentVolumeClaim; claim != nil {
			key := client.ObjectKey{Namespace: k.namespace, Name: claim.ClaimName}
			check(k.t, plane.Get(k.t.Context(), key, &core.PersistentVolumeClaim{}))
			dir = k.claimDir(claim.ClaimName)
			mode = k.volumeMode
		}
		check(k.t, os.MkdirAll(dir, mode))
		check(k.t, os.Chmod(dir, mode))
		dirs[volume.Name] = dir
	}
	return dirs
}

func (k *kubelet) startService(d *apps.Deployment) {
	pod, err := k.createPod(d.Spec.Template, meta.NewControllerRef(d, apps.SchemeGroupVersion.WithKind("Deployment")))
	check(k.t, err)
	spec := pod.Spec.Containers[0]
	if spec.Image != serviceImage {
		k.t.Fatalf("the Deployment names the image %s", spec.Image)
	}
	img, _, err := readDockerfile()
	check(k.t, err)
	service, err := startContainer(img, pod, spec, k.volumes(pod))
	check(k.t, err)
	k.service = service
	k.deployment = d.UID
	k.starts++
	k.awaitReady(spec.ReadinessProbe.GRPC)
	k.route(d.Name)

	available := d.DeepCopy()
	available.Status.Conditions = []apps.DeploymentCondition{
		{Type: apps.DeploymentAvailable, Status: core.ConditionTrue},
	}
	check(k.t, plane.Status().Patch(k.t.Context(), available, client.MergeFrom(d)))
}

func (k *kubelet) awaitReady(probe *core.GRPCAction) {
	eager := grpc.ConnectParams{
		Backoff:           backoff.Config{BaseDelay: poll, MaxDelay: poll},
		MinConnectTimeout: time.Minute,
	}
	conn, err := grpc.NewClient(fmt.Sprintf("passthrough:///127.0.0.1:%d", probe.Port),
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithConnectParams(eager))
	check(k.t, err)
	defer func() { _ = conn.Close() }()
	ctx, cancel := context.WithTimeout(k.t.Context(), patience)
	defer cancel()
	request := &health.HealthCheckRequest{Service: *probe.Service}
	reply, err := health.NewHealthClient(conn).Check(ctx, request, grpc.WaitForReady(true))
	if reply.GetStatus() != health.HealthCheckResponse_SERVING {
		k.t.Fatalf("the readiness probe got %v, %v", reply, err)
	}
}

// route points a Service's name at its pod until the test ends.
func (k *kubelet) route(name string) {
	var service core.Service
	check(k.t, plane.Get(k.t.Context(), client.ObjectKey{Namespace: k.namespace, Name: name}, &service))
	port := service.Spec.Ports[0]
	address := fmt.Sprintf("%s.%s:%d", name, k.namespace, port.Port)
	plane.routes.add(address, "127.0.0.1:"+port.TargetPort.String())
	k.t.Cleanup(func() { plane.routes.remove(address) })
}

// killService leaves the Deployment available, as it is until Kubernetes notices.
func (k *kubelet) killService() {
	if k.service == nil {
		return
	}
	k.service.kill()
	k.t.Logf("the service said:\n%s", &k.service.output)
	k.service = nil
}

func (k *kubelet) runJob(job *batch.Job) {
	done := job.DeepCopy()
	done.Status.StartTime = new(meta.Now())
	pod, err := k.createPod(done.Spec.Template, meta.NewControllerRef(job, batch.SchemeGroupVersion.WithKind("Job")))
	if err != nil && k.orphaned(job) {
		return
	}
	check(k.t, err)
	volumes := k.volumes(pod)
	trial, err := startContainer(trialImage, pod, pod.Spec.Containers[0], volumes)
	check(k.t, err)

	conditions := []batch.JobConditionType{batch.JobFailureTarget, batch.JobFailed}
	err = trial.cmd.Wait()
	if err == nil {
		check(k.t, collect(pod.Spec.Containers[1], volumes))
		conditions = []batch.JobConditionType{batch.JobSuccessCriteriaMet, batch.JobComplete}
		done.Status.CompletionTime = new(meta.Now())
	} else {
		file := filepath.Join(volumes[common.MetricsVolume], filepath.Base(common.DefaultFilePath))
		redirected, _ := os.ReadFile(file)
		k.t.Logf("%s: %v\n%s%s", job.Name, err, &trial.output, redirected)
	}
	for _, kind := range conditions {
		condition := batch.JobCondition{Type: kind, Status: core.ConditionTrue}
		done.Status.Conditions = append(done.Status.Conditions, condition)
	}
	check(k.t, plane.Status().Patch(k.t.Context(), done, client.MergeFrom(job)))
}
