//go:build linux

// Package cluster runs the service's image under Katib's own controllers and webhooks, on a real API
// server and etcd. The tests play the kubelet, the controllers of Jobs and Deployments, and Katib's
// database. Run them with test/katib-cluster.sh.
package cluster

import (
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

const (
	repository = "../../.."

	// toolsVariable names the directory of etcd, kube-apiserver, kubectl and yq.
	toolsVariable = "KATIB_TEST_TOOLS"
	// These two are set only in the isolated process.
	workVariable  = "KATIB_TEST_WORK"
	katibVariable = "KATIB_TEST_SOURCE"
)

var (
	tools       = os.Getenv(toolsVariable)
	work        = os.Getenv(workVariable)
	katibSource = os.Getenv(katibVariable)
)

func TestMain(m *testing.M) {
	var err error
	switch {
	case tools == "":
		fmt.Println("skipped: run test/katib-cluster.sh")
	case work == "":
		err = prepareAndIsolate()
	default:
		err = runIsolated(m)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// prepareAndIsolate builds the images, which may need the network, and runs this program again in
// namespaces of its own. There loopback is the only interface, and every process ends with the test.
func prepareAndIsolate() error {
	dir, err := os.MkdirTemp("", "katib-cluster-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if err := buildImages(dir); err != nil {
		return err
	}
	source, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/kubeflow/katib").Output()
	if err != nil {
		return fmt.Errorf("finding Katib's module: %w", err)
	}
	isolation := []string{"--net", "--pid", "--fork", "--kill-child", "--mount-proc"}
	cmd := exec.Command("unshare", append(isolation, os.Args...)...)
	// Nothing else is passed on, so no kubeconfig, proxy or credential of the user's is in reach.
	cmd.Env = []string{
		"PATH=" + tools + ":" + os.Getenv("PATH"),
		"HOME=" + dir,
		"TMPDIR=" + dir,
		toolsVariable + "=" + tools,
		workVariable + "=" + dir,
		katibVariable + "=" + strings.TrimSpace(string(source)),
	}
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd.Run()
}

func runIsolated(m *testing.M) error {
	unix.Umask(0o022)
	if err := raiseLoopback(); err != nil {
		return err
	}
	logFile := filepath.Join(work, "control-plane.log")
	out, err := os.Create(logFile)
	if err != nil {
		return err
	}
	plane, err = startControlPlane(out)
	if err != nil {
		text, _ := os.ReadFile(logFile)
		return fmt.Errorf("%w\n%s", err, text)
	}
	if m.Run() != 0 {
		return errors.New("tests failed")
	}
	return nil
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(socket) }()
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}

// run includes a command's output in its error.
func run(cmd *exec.Cmd) error {
	out, err := cmd.CombinedOutput()
	if err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
