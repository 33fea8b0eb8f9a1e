package cli

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/read/katib"
	"github.com/rehearse/rehearse/internal/report"
	"github.com/rehearse/rehearse/internal/report/export"
	"github.com/rehearse/rehearse/internal/tuning/journal"
	"github.com/rehearse/rehearse/internal/tuning/local"
)

func (f *tuneFlags) showStatus(cmd *cobra.Command, own, command []string) error {
	dir, err := f.statusDir(cmd, own, command)
	if err == nil {
		err = f.check()
	}
	if err != nil {
		return err
	}
	res, status, err := local.Status(dir)
	if err != nil {
		return err
	}
	t := report.Tuning{Schema: result.Schema, Result: res, Status: status}
	return deliver(cmd, &f.output, t, report.Experiment, export.ExperimentFiles)
}

// statusDir takes a directory, the arguments that began the experiment, or nothing if there is only one.
func (f *tuneFlags) statusDir(cmd *cobra.Command, own, command []string) (string, error) {
	switch {
	case f.local.Dir != "":
		return f.local.Dir, nil
	case len(own) > 0:
		return f.dirMeantBy(cmd, own[0])
	case f.isTyped():
		file, err := f.typedFile(command)
		if err != nil {
			return "", err
		}
		return f.dirOf(file.Spec.Name), nil
	}
	dirs, _ := filepath.Glob(filepath.Join(runsDir, "*", journal.FileName)) // the pattern is sound
	for i := range dirs {
		dirs[i] = filepath.Dir(dirs[i])
	}
	switch len(dirs) {
	case 0:
		return "", input.Errorf("there is no experiment in %s", runsDir).Fix("give its directory")
	case 1:
		return dirs[0], nil
	}
	return "", input.Errorf("there are %d experiments", len(dirs)).Fix("give one of %s", strings.Join(dirs, ", "))
}

// dirMeantBy takes a directory or an experiment's file.
func (f *tuneFlags) dirMeantBy(cmd *cobra.Command, path string) (string, error) {
	info, err := os.Stat(path)
	if path != "-" && (err != nil || info.IsDir()) {
		return path, nil
	}
	file, err := katib.Load(path, cmd.InOrStdin())
	if err != nil {
		return "", err
	}
	return f.dirOf(file.Spec.Name), nil
}
