//go:build linux

package cluster

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// serviceImage is the name under which the service is installed. Nothing pulls it.
const serviceImage = "registry.invalid/rehearse-katib:test"

// image is what a container starts from.
type image struct {
	// files is the name of its root directory under work.
	files string
	// borrowed are directories of the host that it sees, read-only.
	borrowed   []string
	uid, gid   int64
	env        []string
	entrypoint []string
}

// trialImage has the host's shell, and the trainer in the place of python3.
var trialImage = image{
	files:    "trial-image",
	borrowed: []string{"/bin", "/lib", "/lib64", "/usr"},
	env:      []string{"PATH=/trainer:/bin:/usr/bin"},
}

// readDockerfile returns the service's image and the shell command that makes its files in /image.
// It refuses any instruction in the last stage that the tests would not honour.
func readDockerfile() (img image, build string, err error) {
	text, err := os.ReadFile(filepath.Join(repository, "deploy/katib/Dockerfile"))
	if err != nil {
		return img, "", err
	}
	joined := strings.ReplaceAll(string(text), "\\\n", "")
	first, last, _ := strings.Cut(joined, "FROM scratch\nCOPY --from=build /image/ /\n")
	for line := range strings.Lines(first) {
		if command, ok := strings.CutPrefix(line, "RUN "); ok {
			build = command
		}
	}
	img.files = "service-image"
	for line := range strings.Lines(last) {
		instruction, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		switch instruction {
		case "", "#", "EXPOSE":
		case "USER":
			_, err = fmt.Sscanf(value, "%d:%d", &img.uid, &img.gid)
		case "ENV":
			img.env = append(img.env, value)
		case "ENTRYPOINT":
			err = json.Unmarshal([]byte(value), &img.entrypoint)
		default:
			err = fmt.Errorf("the tests do not know the instruction %s", instruction)
		}
		if err != nil {
			return img, "", err
		}
	}
	if img.entrypoint == nil {
		return img, "", errors.New("the Dockerfile has no last stage that copies /image and has an entry point")
	}
	return img, build, nil
}

func buildImages(dir string) error {
	service, command, err := readDockerfile()
	if err != nil {
		return err
	}
	build := exec.Command("sh", "-c", "umask 022; "+strings.ReplaceAll(command, "/image/", `"$IMAGE"/`))
	build.Dir = repository
	build.Env = append(os.Environ(), "IMAGE="+filepath.Join(dir, service.files))
	if err := run(build); err != nil {
		return err
	}
	trainer := filepath.Join(dir, trialImage.files, "trainer/python3")
	return run(exec.Command("sh", "-c", `umask 022; CGO_ENABLED=0 go build -o "$0" ./trainer`, trainer))
}
