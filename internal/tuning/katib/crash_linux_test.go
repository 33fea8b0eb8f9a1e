package katib

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	childVariable = "REHEARSE_TEST_SERVE"
	// userVariable makes the child drop from root to the user nobody.
	userVariable = "REHEARSE_TEST_NOBODY"
	nobody       = 65534
)

// TestMain lets the test binary stand in for the service, so that it can be killed.
func TestMain(m *testing.M) {
	dir := os.Getenv(childVariable)
	if dir == "" {
		os.Exit(m.Run())
	}
	listener, err := net.FileListener(os.NewFile(3, "listener"))
	if err == nil && os.Getenv(userVariable) != "" {
		err = errors.Join(syscall.Setgroups(nil), syscall.Setgid(nobody), syscall.Setuid(nobody))
	}
	if err == nil {
		err = Serve(context.Background(), listener, Options{DataDir: dir, Prune: true, Log: io.Discard})
	}
	fmt.Fprintln(os.Stderr, err)
	os.Exit(1)
}

// spawn serves from another process, which c.stop kills.
func (c *controller) spawn() *os.Process {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	check(c.t, err)
	socket, err := listener.File()
	check(c.t, err)
	cmd := exec.Command(os.Args[0])
	cmd.Env, cmd.ExtraFiles, cmd.Stderr = append(os.Environ(), childVariable+"="+c.dir), []*os.File{socket}, os.Stderr
	check(c.t, cmd.Start())
	c.dial(listener.Addr().String())
	check(c.t, listener.Close())
	check(c.t, socket.Close())
	c.stop = func() {
		_, _, _ = cmd.Process.Kill(), cmd.Wait(), c.conn.Close()
	}
	return cmd.Process
}

func TestKillsLoseNothingAndLeaveNoHalfCopy(t *testing.T) {
	const kills, shards = 100, 4
	train := func(c *controller, trial *fakeTrial) {
		for i := range shards {
			shard := []byte(strings.Repeat(trial.Name, 1000))
			check(t, os.WriteFile(c.path(trial, fmt.Sprint("shard", i)), shard, 0o644))
		}
		trial.report(fmt.Sprint(len(c.trials) * 7 % 11))
	}
	c := &controller{t: t, dir: t.TempDir(), exp: pbt(5)}
	rng, midCopy := rand.New(rand.NewPCG(1, 1)), 0
	for range kills {
		process := c.spawn()
		t.Cleanup(c.stop)
		check(t, c.validate()) // so that kills fall among the calls, not in start-up
		time.AfterFunc(time.Duration(rng.IntN(15_000))*time.Microsecond, func() { _ = process.Kill() })
		for {
			reply, err := c.send(c.request(1))
			if status.Code(err) == codes.Unavailable {
				break
			}
			check(t, err)
			train(c, c.accept(reply)[0])
		}
		c.stop()
		if _, err := os.Stat(filepath.Join(c.dir, "exp", "rehearse.incoming")); err == nil {
			midCopy++
		}
		dirs, _ := filepath.Glob(filepath.Join(c.dir, "exp", "exp-*"))
		for _, dir := range dirs {
			first, _ := os.ReadFile(filepath.Join(dir, "shard0"))
			for i := range shards {
				text, _ := os.ReadFile(filepath.Join(dir, fmt.Sprint("shard", i)))
				if string(text) != string(first) || len(text)%1000 != 0 {
					t.Fatalf("%s is half copied", dir)
				}
			}
		}
	}
	t.Logf("%d trials; %d of %d kills fell during a copy", len(c.trials), midCopy, kills)

	// Had any result been lost, the trials would part from those of a service left in peace.
	calm := start(t, pbt(5))
	for _, got := range c.trials {
		want := calm.ask(1)[0]
		train(calm, want)
		if got.text() != want.text() || got.labels[generationLabel] != want.labels[generationLabel] {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
}

// A limit on file size refuses writes as a full disk does, and needs no privileges.
func TestAFullDiskIsAnErrorAndARetrySucceeds(t *testing.T) {
	for name, weights := range map[string]int{"while copying": 1 << 20, "while journalling": 1} {
		t.Run(name, func(t *testing.T) {
			c := &controller{t: t, dir: t.TempDir(), exp: pbt(5)}
			process := c.spawn()
			defer c.stop()
			parents := c.generation(5)
			for _, p := range parents {
				check(t, os.WriteFile(c.path(p, "weights"), make([]byte, weights), 0o644))
			}
			journal, err := os.Stat(filepath.Join(c.dir, "exp", "rehearse.jsonl"))
			check(t, err)
			var before unix.Rlimit
			check(t, unix.Prlimit(process.Pid, unix.RLIMIT_FSIZE, nil, &before))
			limit := unix.Rlimit{Cur: uint64(journal.Size()) + 100 + uint64(weights/2), Max: before.Max}
			check(t, unix.Prlimit(process.Pid, unix.RLIMIT_FSIZE, &limit, nil))
			if _, err := c.send(c.request(5)); status.Code(err) != codes.ResourceExhausted {
				t.Fatalf("got %v, want RESOURCE_EXHAUSTED", err)
			}
			check(t, unix.Prlimit(process.Pid, unix.RLIMIT_FSIZE, &before, nil))
			children := c.ask(5)
			wantTrials(t, "the replaced", c.childless(parents, children), parents[:1])
			for _, child := range children {
				if got := len(c.weights(child)); got != weights {
					t.Errorf("%s has %d of %d bytes", child.Name, got, weights)
				}
			}
		})
	}
}
