package kubectl

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/rehearse/rehearse/internal/record/history"
)

// resource is a kind as the API names it.
type resource struct{ group, plural, kind string }

const (
	dra      = "resource.k8s.io"
	kueue    = "kueue.x-k8s.io"
	kubeflow = "kubeflow.org"
)

// resources lists what is recorded, with what an object refers to before the object.
var resources = []resource{
	{"", "namespaces", "Namespace"},
	{"", "nodes", "Node"},
	{"scheduling.k8s.io", "priorityclasses", "PriorityClass"},
	{"apps", "daemonsets", "DaemonSet"},
	{"karpenter.k8s.aws", "ec2nodeclasses", "EC2NodeClass"},
	{"eks.amazonaws.com", "nodeclasses", "NodeClass"},
	{"karpenter.sh", "nodepools", "NodePool"},
	{"karpenter.sh", "nodeoverlays", "NodeOverlay"},
	{dra, "resourceslices", "ResourceSlice"},
	{dra, "resourceclaimtemplates", "ResourceClaimTemplate"},
	{dra, "resourceclaims", "ResourceClaim"},
	{kueue, "topologies", "Topology"},
	{kueue, "resourceflavors", "ResourceFlavor"},
	{kueue, "cohorts", "Cohort"},
	{kueue, "clusterqueues", "ClusterQueue"},
	{kueue, "localqueues", "LocalQueue"},
	{kueue, "workloadpriorityclasses", "WorkloadPriorityClass"},
	{"trainer.kubeflow.org", "trainjobs", "TrainJob"},
	{kubeflow, "pytorchjobs", "PyTorchJob"},
	{kubeflow, "tfjobs", "TFJob"},
	{kubeflow, "xgboostjobs", "XGBoostJob"},
	{kubeflow, "paddlejobs", "PaddleJob"},
	{kubeflow, "jaxjobs", "JAXJob"},
	{kubeflow, "mpijobs", "MPIJob"},
	{"ray.io", "rayjobs", "RayJob"},
	{"ray.io", "rayclusters", "RayCluster"},
	{"jobset.x-k8s.io", "jobsets", "JobSet"},
	{"scheduling.k8s.io", "workloads", "Workload"},
	{"scheduling.k8s.io", "podgroups", "PodGroup"},
	{"scheduling.x-k8s.io", "podgroups", "PodGroup"},
	{"scheduling.volcano.sh", "podgroups", "PodGroup"},
	{"scheduling.run.ai", "podgroups", "PodGroup"},
	{"batch", "jobs", "Job"},
	{kueue, "workloads", "Workload"},
	{"", "pods", "Pod"},
}

func (r resource) String() string { return strings.TrimSuffix(r.plural+"."+r.group, ".") }

func (r resource) path(apiVersion string, query url.Values) string {
	root := "/apis/"
	if r.group == "" {
		root = "/api/"
	}
	return root + apiVersion + "/" + r.plural + "?" + query.Encode()
}

// served gives the apiVersions of each group, the preferred one first.
type served map[string][]string

func (c *client) discover(ctx context.Context) (served, error) {
	var reply struct {
		Groups []struct {
			Name     string
			Versions []struct{ GroupVersion string }
		}
	}
	err := c.get(ctx, "/apis", &reply)
	versions := served{"": {"v1"}}
	for _, group := range reply.Groups {
		for _, v := range group.Versions {
			versions[group.Name] = append(versions[group.Name], v.GroupVersion)
		}
	}
	return versions, err
}

// position is a point in the changes to a resource, from which a watch can start.
type position struct{ apiVersion, resourceVersion string }

// listing is every object of a resource at one point.
type listing struct {
	position
	objects []history.Object
}

// list uses the first version of the group that has the resource.
func (c *client) list(ctx context.Context, r resource, versions served) (listing, error) {
	for _, apiVersion := range versions[r.group] {
		all, err := c.listVersion(ctx, r, apiVersion)
		if !errors.Is(err, errAbsent) {
			return all, err
		}
	}
	return listing{}, errAbsent
}

func (c *client) listVersion(ctx context.Context, r resource, apiVersion string) (listing, error) {
	var all listing
	query := url.Values{"limit": {"500"}}
	for {
		var page struct {
			Metadata struct{ ResourceVersion, Continue string }
			Items    []json.RawMessage
		}
		err := c.get(ctx, r.path(apiVersion, query), &page)
		if err != nil {
			return listing{}, err
		}
		for _, item := range page.Items {
			o, err := history.Keep(apiVersion, r.kind, item)
			if err != nil {
				return listing{}, err
			}
			all.objects = append(all.objects, o)
		}
		if page.Metadata.Continue == "" {
			all.position = position{apiVersion, page.Metadata.ResourceVersion}
			return all, nil
		}
		query.Set("continue", page.Metadata.Continue)
	}
}

// change is one event of a watch. A bookmark has no object, and only moves the position on.
type change struct {
	resourceVersion string
	object          *history.Object
	deleted         bool
}

// watch reports the changes after a position. It returns nil when the server ends the watch, as it is asked to
// after span.
func (c *client) watch(ctx context.Context, r resource, from position, span time.Duration, see func(change)) error {
	path := r.path(from.apiVersion, url.Values{
		"watch":               {"true"},
		"resourceVersion":     {from.resourceVersion},
		"allowWatchBookmarks": {"true"},
		"timeoutSeconds":      {strconv.Itoa(int(span.Seconds()))},
	})
	return c.stream(ctx, path, span+patience, func(events *json.Decoder) error {
		for {
			next, err := readChange(events, from.apiVersion, r.kind)
			if errors.Is(err, io.EOF) {
				return nil
			}
			if err != nil {
				return err
			}
			see(next)
		}
	})
}

func readChange(events *json.Decoder, apiVersion, kind string) (change, error) {
	var event struct {
		Type   string
		Object json.RawMessage
	}
	err := events.Decode(&event)
	if err != nil {
		return change{}, err
	}
	var head struct {
		Metadata struct{ ResourceVersion string }
		Code     int // of an error
	}
	err = json.Unmarshal(event.Object, &head)
	switch {
	case err != nil:
		return change{}, err
	case event.Type == "ERROR" && (head.Code == http.StatusGone || head.Code == http.StatusGatewayTimeout):
		// The second is for a position that the server has not reached, as after its store is restored.
		return change{}, errExpired
	case event.Type == "ERROR":
		return change{}, fmt.Errorf("the server ended the watch with status %d", head.Code)
	case event.Type == "BOOKMARK":
		return change{resourceVersion: head.Metadata.ResourceVersion}, nil
	}
	o, err := history.Keep(apiVersion, kind, event.Object)
	return change{resourceVersion: head.Metadata.ResourceVersion, object: &o, deleted: event.Type == "DELETED"}, err
}
