package katib

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

func needRoot(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can play two users")
	}
}

// startAsNobody serves as an ordinary user from a volume of root's with the given mode.
func startAsNobody(t *testing.T, mode os.FileMode) *controller {
	needRoot(t)
	t.Setenv(userVariable, "1")
	c := &controller{t: t, dir: t.TempDir(), exp: pbt(5)}
	check(t, os.Chmod(filepath.Dir(c.dir), 0o755))
	check(t, os.Chmod(c.dir, mode))
	c.spawn()
	t.Cleanup(c.stop)
	return c
}

func wantPrecondition(t *testing.T, err error, mentions ...string) {
	t.Helper()
	for _, mention := range mentions {
		if status.Code(err) != codes.FailedPrecondition || !strings.Contains(err.Error(), mention) {
			t.Errorf("got %v, want FAILED_PRECONDITION naming %s", err, mention)
		}
	}
}

func TestAVolumeOfAnotherUserIsRefusedWithTheRemedy(t *testing.T) {
	for name, prepare := range map[string]func(t *testing.T) *controller{
		"the volume":      func(t *testing.T) *controller { return startAsNobody(t, 0o755) },
		"a closed volume": func(t *testing.T) *controller { return startAsNobody(t, 0o700) },
		"the experiment's directory": func(t *testing.T) *controller {
			c := startAsNobody(t, 0o777)
			check(t, os.Mkdir(filepath.Join(c.dir, "exp"), 0o755))
			return c
		},
		"the journal": func(t *testing.T) *controller {
			c := startAsNobody(t, 0o777)
			check(t, os.Mkdir(filepath.Join(c.dir, "exp"), 0o755))
			check(t, os.Chown(filepath.Join(c.dir, "exp"), nobody, nobody))
			check(t, os.WriteFile(filepath.Join(c.dir, "exp", "rehearse.jsonl"), nil, 0o644))
			return c
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := prepare(t)
			wantRefusal(t, c.validate(), "user 65534")
			_, err := c.send(c.request(1))
			wantPrecondition(t, err, "user 65534", c.dir, "securityContext")
		})
	}
}

func TestAPrivateCheckpointIsAnErrorUntilItCanBeRead(t *testing.T) {
	for _, private := range []string{".", "weights", "step", "step/shard"} {
		t.Run(private, func(t *testing.T) {
			c := startAsNobody(t, 0o777)
			parents := c.generation(5)
			for _, p := range parents {
				check(t, os.Mkdir(c.path(p, "step"), 0o755))
				check(t, os.WriteFile(c.path(p, "step/shard"), nil, 0o644))
				check(t, os.Chown(c.path(p, private), 0, 0))
				check(t, os.Chmod(c.path(p, private), 0o700))
			}
			_, err := c.send(c.request(5))
			wantPrecondition(t, err, "cannot read the checkpoint "+c.dir, "securityContext")

			for _, p := range parents {
				check(t, os.Chmod(c.path(p, private), 0o755))
			}
			children := c.ask(5)
			wantTrials(t, "the replaced", c.childless(parents, children), parents[:1])
			for _, child := range children {
				if got := c.weights(child); got != child.labels[parentLabel] {
					t.Errorf("%s has the weights %q and labels %v", child.Name, got, child.labels)
				}
			}
		})
	}
}

func TestRootPassesOnAPrivateCheckpointToItsOwner(t *testing.T) {
	needRoot(t)
	c := start(t, pbt(5))
	for _, p := range c.generation(5) {
		for _, name := range []string{".", "weights"} {
			check(t, os.Chown(c.path(p, name), nobody, nobody))
			check(t, os.Chmod(c.path(p, name), 0o700))
		}
	}
	child := c.ask(1)[0]
	if got := c.weights(child); got == "" || got != child.labels[parentLabel] {
		t.Errorf("the child has the weights %q and labels %v", got, child.labels)
	}
	for _, name := range []string{".", "weights"} {
		info, err := os.Stat(c.path(child, name))
		check(t, err)
		if owner := info.Sys().(*syscall.Stat_t).Uid; owner != nobody {
			t.Errorf("the copy of %s belongs to user %d", name, owner)
		}
	}
}

func TestTrialDirectoriesNeedAVolume(t *testing.T) {
	c := start(t, pbt(5))
	check(t, os.WriteFile(filepath.Join(c.dir, noVolumeName), nil, 0o644))
	wantRefusal(t, c.validate(), "resumePolicy: FromVolume")
	_, err := c.send(c.request(1))
	wantPrecondition(t, err, "resumePolicy: FromVolume")

	c.exp = using("random", c.exp)
	check(t, c.validate())
	c.ask(1)
}

func TestValidationLeavesNothingBehind(t *testing.T) {
	c := start(t, pbt(5))
	check(t, c.validate())
	entries, err := os.ReadDir(c.dir)
	if err != nil || len(entries) > 0 {
		t.Errorf("the data directory holds %v, %v", entries, err)
	}
}
