//go:build linux

package cluster

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
	core "k8s.io/api/core/v1"
)

// capabilities are those of a runtime's default set that bear on files. Containers here get no others.
var capabilities = map[uintptr]core.Capability{
	unix.CAP_CHOWN:        "CHOWN",
	unix.CAP_DAC_OVERRIDE: "DAC_OVERRIDE",
	unix.CAP_FOWNER:       "FOWNER",
	unix.CAP_FSETID:       "FSETID",
}

// container is a process with a root directory, mounts, user and capabilities of its own.
type container struct {
	cmd *exec.Cmd
	// output may be read once the process has been waited for.
	output bytes.Buffer
}

type mount struct {
	from, to string
	readOnly bool
}

// startContainer runs a container of a pod. volumes holds the directory of each of the pod's, by name.
func startContainer(img image, pod *core.Pod, spec core.Container, volumes map[string]string) (*container, error) {
	root, err := os.MkdirTemp(work, "root-")
	if err != nil {
		return nil, err
	}
	// Hard links are enough for a private copy, since no container rewrites a file of its image.
	if err := run(exec.Command("cp", "-al", filepath.Join(work, img.files)+"/.", root)); err != nil {
		return nil, err
	}
	security := spec.SecurityContext
	if security == nil {
		security = &core.SecurityContext{}
	}
	mounts := mountsOf(img, spec, volumes)
	if security.ReadOnlyRootFilesystem != nil && *security.ReadOnlyRootFilesystem {
		mounts = slices.Insert(mounts, 0, mount{from: root, to: "/", readOnly: true})
	}

	c := &container{}
	args := commandOf(img, spec)
	c.cmd = &exec.Cmd{
		Path: args[0], Args: args, Env: environmentOf(img, pod, spec), Dir: "/", Stdout: &c.output, Stderr: &c.output,
		SysProcAttr: &syscall.SysProcAttr{Chroot: root, Credential: userOf(img, security)},
	}
	if !filepath.IsAbs(args[0]) {
		c.cmd.Path = "/bin/" + args[0]
	}
	started := make(chan error)
	go func() {
		// The child inherits this thread's mounts and limits. Left locked, the thread ends with the goroutine.
		runtime.LockOSThread()
		err := errors.Join(mountPrivately(root, mounts), limitCapabilities(security.Capabilities))
		if err == nil {
			err = c.cmd.Start()
		}
		started <- err
	}()
	return c, <-started
}

// mountsOf puts a mount before those inside it.
func mountsOf(img image, spec core.Container, volumes map[string]string) []mount {
	var mounts []mount
	for _, dir := range img.borrowed {
		if _, err := os.Stat(dir); err == nil {
			mounts = append(mounts, mount{from: dir, to: dir, readOnly: true})
		}
	}
	for _, m := range spec.VolumeMounts {
		from := filepath.Join(volumes[m.Name], m.SubPath)
		mounts = append(mounts, mount{from: from, to: m.MountPath, readOnly: m.ReadOnly})
	}
	slices.SortFunc(mounts, func(a, b mount) int { return strings.Compare(a.to, b.to) })
	return mounts
}

func commandOf(img image, spec core.Container) []string {
	command := spec.Command
	if len(command) == 0 {
		command = img.entrypoint
	}
	args := slices.Concat(command, spec.Args)
	for i := range args {
		args[i] = strings.ReplaceAll(args[i], "$$", "$") // Kubernetes' escape
	}
	return args
}

func environmentOf(img image, pod *core.Pod, spec core.Container) []string {
	env := slices.Clone(img.env)
	for _, v := range spec.Env {
		value := v.Value
		if v.ValueFrom != nil {
			label := strings.TrimPrefix(v.ValueFrom.FieldRef.FieldPath, "metadata.labels")
			value = pod.Labels[strings.Trim(label, "[']")]
		}
		env = append(env, v.Name+"="+value)
	}
	return env
}

func userOf(img image, security *core.SecurityContext) *syscall.Credential {
	user := &syscall.Credential{Uid: uint32(img.uid), Gid: uint32(img.gid)}
	if security.RunAsUser != nil {
		user.Uid = uint32(*security.RunAsUser)
	}
	if security.RunAsGroup != nil {
		user.Gid = uint32(*security.RunAsGroup)
	}
	return user
}

// mountPrivately makes mounts that only the calling thread and its children see.
func mountPrivately(root string, mounts []mount) error {
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return err
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	for _, m := range mounts {
		// A subPath that is missing is made too, as the kubelet does.
		if err := errors.Join(os.MkdirAll(m.from, 0o755), os.MkdirAll(root+m.to, 0o755)); err != nil {
			return err
		}
		if err := unix.Mount(m.from, root+m.to, "", unix.MS_BIND, ""); err != nil {
			return fmt.Errorf("mounting %s: %w", m.to, err)
		}
	}
	for _, m := range mounts {
		if !m.readOnly {
			continue
		}
		if err := unix.Mount("", root+m.to, "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY, ""); err != nil {
			return fmt.Errorf("making %s read-only: %w", m.to, err)
		}
	}
	return nil
}

// limitCapabilities bounds what the calling thread's children have once they exec.
func limitCapabilities(asked *core.Capabilities) error {
	if asked == nil {
		asked = &core.Capabilities{}
	}
	for number := range uintptr(unix.CAP_LAST_CAP + 1) {
		name, kept := capabilities[number]
		dropped := slices.Contains(asked.Drop, "ALL") || slices.Contains(asked.Drop, name)
		if kept && (!dropped || slices.Contains(asked.Add, name)) {
			continue
		}
		err := unix.Prctl(unix.PR_CAPBSET_DROP, number, 0, 0, 0)
		if err != nil && !errors.Is(err, unix.EINVAL) { // an older kernel has fewer
			return err
		}
	}
	return nil
}

// kill ends the container at once, as a crash or the loss of its node would.
func (c *container) kill() {
	_ = c.cmd.Process.Kill()
	_ = c.cmd.Wait() // it reports the signal
}
