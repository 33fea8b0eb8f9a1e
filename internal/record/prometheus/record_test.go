package prometheus

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/rehearse/rehearse/internal/base/input"
)

var update = flag.Bool("update", false, "rewrite the expected history")

const gpus = `,resource="nvidia_com_gpu",unit="integer"`

func (s *store) addNodes() {
	const node = `node="a100-0"`
	s.add("kube_node_created", node, unix(-9000), 0, end)
	s.add("kube_node_status_allocatable", node+gpus, 8, 0, end)
	s.add("kube_node_status_allocatable", node+`,resource="cpu",unit="core"`, 95.5, 0, end)
	s.add("kube_node_status_allocatable", node+`,resource="memory",unit="byte"`, 768<<30, 0, end)
	s.add("kube_node_labels", node+`,label_nvidia_com_gpu_product="A100",label_my_pool="big"`, 1, 0, end)
	s.add("kube_node_spec_taint", node+`,key="nvidia.com/gpu",effect="NoSchedule"`, 1, 0, end)
	s.add("kube_node_spec_taint", node+`,key="starting",effect="NoSchedule"`, 1, 0, 1)
	// One name, and two nodes.
	for _, from := range []int{100, 300} {
		s.add("kube_node_created", `node="spot"`, unix(from), from, from+100)
		s.add("kube_node_status_allocatable", `node="spot"`+gpus, 1, from, from+100)
		s.add("kube_node_spec_taint", `node="spot",key="node.kubernetes.io/not-ready",effect="NoSchedule"`,
			1, from, from+1)
	}
	s.add("kube_node_created", `node="elsewhere",cluster="te\"st"`, unix(0), 0, 30)
}

// addPod adds a pod that waits and then runs, and returns the labels that name it.
func (s *store) addPod(name, uid string, created, scheduled, gone int) string {
	// The scraper has taken the names of two labels for its own.
	pod := fmt.Sprintf(`namespace="monitoring",pod="ksm",exported_namespace="vision",exported_pod=%q,uid=%q`, name, uid)
	s.add("kube_pod_created", pod, unix(created), created, gone)
	s.add("kube_pod_tolerations", pod+`,key="nvidia.com/gpu",operator="Exists"`, 1, created, gone)
	s.add("kube_pod_info", pod+`,priority_class="high"`, 1, created, scheduled-1)
	s.add("kube_pod_info", pod+`,priority_class="high",node="a100-0"`, 1, scheduled, gone)
	s.add("kube_pod_container_resource_requests", pod+`,container="main"`+gpus, 4, created, scheduled-1)
	s.add("kube_pod_container_resource_requests", pod+`,container="main",node="a100-0"`+gpus, 4, scheduled, gone)
	s.add("kube_pod_status_scheduled_time", pod, unix(scheduled), scheduled, gone)
	s.add("kube_pod_start_time", pod, unix(scheduled)+1, scheduled, gone)
	return pod
}

func (s *store) addWork() {
	// A Job that Kueue held, whose pod runs over the end of the first day.
	const job = `namespace="vision",job_name="train"`
	s.add("kube_job_created", job, unix(1400), 1400, 1500)
	s.add("kube_job_labels", job+`,label_kueue_x_k8s_io_queue_name="main"`, 1, 1400, 1500)
	s.add("kube_job_spec_parallelism", job, 1, 1400, 1500)
	s.add("kube_job_status_start_time", job, unix(1420), 1420, 1500)
	s.add("kube_job_status_completion_time", job, unix(1470), 1470, 1500)
	pod := s.addPod("train-x", "u1", 1420, 1430, 1500)
	s.add("kube_pod_owner", pod+`,owner_kind="Job",owner_name="train"`, 1, 1420, 1500)
	s.add("kube_pod_status_phase", pod+`,phase="Succeeded"`, 0, 1420, 1469)
	s.add("kube_pod_status_phase", pod+`,phase="Succeeded"`, 1, 1470, 1500)
	s.add("kube_pod_completion_time", pod, unix(1470)-7, 1470, 1500)
	s.add("kube_job_created", `namespace="vision",job_name="held"`, unix(1400), 1400, end)

	// Two pods of one name. The first is scraped once, and the second fails with no time of completion.
	s.addPod("again", "u2", 20, 20, 20)
	pod = s.addPod("again", "u3", 21, 25, 60)
	s.add("kube_pod_status_phase", pod+`,phase="Failed"`, 1, 50, 60)

	// A pod that runs on, though one of its containers has ended.
	pod = s.addPod("serve", "u4", 500, 500, end)
	s.add("kube_pod_completion_time", pod, unix(510), 510, end)
	s.add("kube_pod_init_container_info", pod+`,container="proxy",restart_policy="Always"`, 1, 500, end)
	s.add("kube_pod_init_container_resource_requests", pod+`,container="proxy",resource="cpu"`, .25, 500, end)
	s.add("kube_pod_nodeselectors", pod+`,nodeselector_my_pool="big",nodeselector_disk="ssd"`, 1, 500, end)
	s.add("kube_pod_annotations", pod+`,annotation_password="hunter2"`, 1, 500, end)
}

func options(t *testing.T, url string, labels ...string) Options {
	return Options{
		URL: url, Labels: labels, Until: instant(unix(2880)), For: 72 * time.Hour,
		Path: filepath.Join(t.TempDir(), "past.jsonl"), Log: io.Discard,
	}
}

// expect compares what is said and written with the recorded text.
func expect(t *testing.T, o Options) {
	var log strings.Builder
	o.Log = &log
	check(t, Record(t.Context(), o))
	written, err := os.ReadFile(o.Path)
	check(t, err)
	outputs := map[string]string{"testdata/past.jsonl": string(written), "testdata/said.txt": log.String()}
	for path, got := range outputs {
		if *update {
			check(t, os.WriteFile(path, []byte(got), 0o600))
		}
		want, err := os.ReadFile(path)
		check(t, err)
		if diff := cmp.Diff(string(want), got); diff != "" {
			t.Errorf("%s (-want +got)\n%s", path, diff)
		}
	}
}

func expectRefusal(t *testing.T, o Options, want string) {
	t.Helper()
	err := Record(t.Context(), o)
	if !input.IsBad(err) || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestARealPrometheus(t *testing.T) {
	var s store
	s.addNodes()
	s.addWork()
	data := s.fill(t)
	t.Run("as it comes", func(t *testing.T) {
		url := serve(t, data)
		o := options(t, url, "cluster=prod")
		expect(t, o)
		expectRefusal(t, o, "already holds a history")
		expectRefusal(t, options(t, url), "several clusters")
		expectRefusal(t, options(t, url, `cluster=prod"} or up{a="`), "has neither")
		check(t, Record(t.Context(), options(t, url, `cluster=te"st`)))
	})
	t.Run("with few samples to a query", func(t *testing.T) {
		expect(t, options(t, serve(t, data, "--query.max-samples=2000"), "cluster=prod"))
	})
}

func TestCredentialsAreSentButNeverShown(t *testing.T) {
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		said := fmt.Sprintf("<%s> <%s:%s> <%s>", r.Header.Get("Authorization"), user, password, r.FormValue("key"))
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, `{"status":"error","errorType":"bad_data","error":%q}`, said)
	}))
	defer echo.Close()
	moved := httptest.NewServer(http.RedirectHandler(echo.URL, http.StatusTemporaryRedirect))
	defer moved.Close()
	closed := httptest.NewServer(nil)
	closed.Close()
	withLogin := func(url string) string { return strings.Replace(url, "//", "//hunter1:hunter2@", 1) + "?key=hunter3" }
	for _, test := range []struct{ url, token, want string }{
		{withLogin(echo.URL), "", "<Basic xxxxx> <xxxxx:xxxxx> <xxxxx>"},
		{echo.URL, "hunter4", "<Bearer xxxxx>"},
		{moved.URL, "hunter4", "307"},
		{withLogin(closed.URL), "", "cannot query"},
		{withLogin(closed.URL + "/%"), "", "not a URL"},
		{"", "", "not a URL"},
	} {
		o := options(t, test.url)
		o.Token = test.token
		err := Record(t.Context(), o)
		if err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%s: got %v, want %s", test.url, err, test.want)
		}
	}
}

func TestNamesAreRestored(t *testing.T) {
	for _, test := range [][3]string{
		{"nvidia_com_gpu", "integer", "nvidia.com/gpu"},
		{"nvidia_com_mig_1g_5gb", "integer", "nvidia.com/mig-1g.5gb"},
		{"vpc_amazonaws_com_pod_eni", "integer", "vpc.amazonaws.com/pod-eni"},
		{"rdma_hca", "integer", "rdma/hca"},
		{"ephemeral_storage", "byte", "ephemeral-storage"},
		{"pods", "integer", "pods"},
	} {
		if got := resourceName(test[0], test[1]); got != test[2] {
			t.Errorf("got %s, want %s", got, test[2])
		}
	}
	if got := originalKey("eks_amazonaws_com_capacity_type"); got != "eks.amazonaws.com/capacityType" {
		t.Errorf("got %s", got)
	}
}
