package katib

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/tuning/journal"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

// noVolumeName is a file in the image's own data directory, which a volume mounted there hides.
const noVolumeName = "rehearse.no-volume"

// checkMounted refuses an experiment whose trials would not see the directories made for them.
func checkMounted(dataDir string, h *journal.Header) error {
	if h.Search.Algorithm.Settings[tune.SettingTrialDir] == "" {
		return nil
	}
	marker := filepath.Join(dataDir, noVolumeName)
	if _, err := os.Lstat(marker); err != nil {
		return nil
	}
	return input.Errorf("no volume is mounted at %s, so trials would get no checkpoints", dataDir).
		In(tune.SettingTrialDir).
		Fix("set resumePolicy: FromVolume, and if katib-config sets volumeMountPath, pass that path as --data-dir")
}

// checkWritable reports whether the service is barred from writing an experiment's state. It lets
// other faults pass, such as a full disk: a refusal at validation is final, and they may clear.
func checkWritable(dataDir, name string) error {
	err := tryWriting(dataDir, name)
	if isBarred(err) {
		return explainBarred(dataDir, err)
	}
	return nil
}

// tryWriting leaves everything as it was.
func tryWriting(dataDir, name string) error {
	data, err := os.OpenRoot(dataDir)
	if err != nil {
		return err
	}
	defer func() { _ = data.Close() }()
	probe := "rehearse.probe-" + rand.Text()
	if _, err := data.Lstat(name); err == nil {
		probe = filepath.Join(name, probe)
	}
	if err := data.Mkdir(probe, 0o755); err != nil {
		return err
	}
	if err := data.Remove(probe); err != nil {
		return err
	}
	state, err := data.OpenFile(filepath.Join(name, journal.FileName), os.O_RDWR, 0)
	if err != nil {
		return err
	}
	return state.Close()
}

// isBarred reports whether an error comes from how the pod or its volume is set up.
func isBarred(err error) bool {
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS)
}

// explainBarred adds the remedy, for someone who sees only Katib's status and events.
func explainBarred(dataDir string, err error) error {
	if errors.Is(err, syscall.EROFS) {
		return input.Errorf("the data directory %s is read-only: %v", dataDir, err).
			Fix("give the experiment a writable volume with resumePolicy: FromVolume, " +
				"or take readOnlyRootFilesystem out of katib-config")
	}
	remedy := "run it as root with the capability DAC_OVERRIDE (securityContext in katib-config), " +
		"or as the user who owns the volume and runs the trials"
	if os.Geteuid() == 0 {
		remedy += fmt.Sprintf("; a file server that squashes root, as NFS may, must let it use all of %s", dataDir)
	}
	return input.Errorf("the service runs as user %d, who lacks access in %s: %v", os.Geteuid(), dataDir, err).
		Fix("%s", remedy)
}
