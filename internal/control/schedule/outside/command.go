package outside

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/base/process"
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/policy"
)

// farewell is how long a program may take to exit, once it has been told to stop.
const farewell = 2 * time.Second

// Command is a program that reads a turn from each line of its input, and writes a reply as a line.
type Command struct {
	Line     string        // for the shell
	Patience time.Duration // with one turn, and with its exit
	Once     bool          // it cannot be started again for another timing
	Stderr   io.Writer
}

// Policy returns the component that starts the program for each run, and stops it if the context ends.
func (c Command) Policy(ctx context.Context, name string) *control.Policy {
	p := Policy(name, func() policy.Scheduler { return &program{Command: c, ctx: ctx} })
	p.Command, p.PlaysOnce = c.Line, c.Once
	return p
}

// program is one process of a Command. It starts at its first turn.
type program struct {
	Command
	ctx context.Context

	stop     context.CancelCauseFunc
	watchdog *time.Timer
	turns    io.WriteCloser
	replies  *bufio.Scanner
	// wait returns how it exited, and kills its children. It is nil until it has started.
	wait func() error
}

var errHung = errors.New("no reply in time")

func (p *program) start() error {
	p.ctx, p.stop = context.WithCancelCause(p.ctx)
	cmd := process.Shell(p.ctx, p.Line)
	cmd.Stderr, cmd.WaitDelay = p.Stderr, farewell
	cmd.Env = append(os.Environ(), "PYTHONUNBUFFERED=1")
	replies, stdout, err := os.Pipe() // Wait would close a StdoutPipe before all of it was read
	if err != nil {
		return err
	}
	defer func() { _ = stdout.Close() }() // the program has its own copy
	cmd.Stdout = stdout
	if p.turns, err = cmd.StdinPipe(); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		_ = replies.Close()
		return err
	}
	p.wait = sync.OnceValue(func() error {
		defer process.KillRest(cmd)
		return cmd.Wait()
	})
	go func() { _ = p.wait() }() // after a crash, a child would keep the pipes open
	// So would a program that ignores the signal.
	context.AfterFunc(p.ctx, func() { _, _ = p.turns.Close(), replies.Close() })
	p.replies = bufio.NewScanner(replies)
	p.replies.Buffer(nil, input.MaxLineBytes)
	p.watchdog = time.AfterFunc(p.Patience, func() { p.stop(errHung) })
	return nil
}

// Schedule implements policy.Scheduler.
func (p *program) Schedule(turn policy.Turn) (policy.Reply, error) {
	if p.wait == nil {
		if err := p.start(); err != nil {
			return policy.Reply{}, cmp.Or(p.ctx.Err(), error(p.errorf("cannot be started: %v", err)))
		}
	}
	asked, err := json.Marshal(turn)
	if err != nil {
		return policy.Reply{}, err
	}
	p.watchdog.Reset(p.Patience)
	_, _ = p.turns.Write(append(asked, '\n')) // if it has gone, what it wrote first says more
	replied := p.replies.Scan()
	p.watchdog.Stop()
	if !replied {
		return policy.Reply{}, p.whySilent(asked)
	}
	reply, err := parseReply(p.replies.Bytes())
	if err != nil {
		p.stop(nil)
		return reply, p.errorf("wrote %s, which is no reply: %v", excerpt(p.replies.Bytes()), err).
			Fix("write one JSON object for each turn, and anything else to standard error")
	}
	return reply, nil
}

func (p *program) whySilent(asked []byte) error {
	switch cause := context.Cause(p.ctx); {
	case errors.Is(cause, errHung):
		return p.errorf("did not reply within %v to %s", p.Patience, excerpt(asked)).
			Fix("end each reply with a newline and flush it, or raise --policy-timeout")
	case cause != nil:
		return p.ctx.Err()
	case errors.Is(p.replies.Err(), bufio.ErrTooLong):
		p.stop(nil)
		return p.errorf("wrote a line of over %d MiB in reply to %s", input.MaxLineBytes>>20, excerpt(asked))
	}
	p.watchdog.Reset(farewell) // it may only have closed its output
	return p.errorf("ended (%v) with no reply to %s", cmp.Or(p.wait(), errors.New("exit status 0")), excerpt(asked))
}

func (p *program) errorf(format string, args ...any) *input.Error {
	return input.Errorf("the scheduler `%s` %s", p.Line, fmt.Sprintf(format, args...))
}

// Close ends the program's input and waits for it to exit, since it may have something to save.
// A reply that is left over means that earlier ones were taken for the answers to later turns.
func (p *program) Close() (err error) {
	if p.wait == nil {
		return nil
	}
	_ = p.turns.Close() // it fails only if it has been closed
	p.watchdog.Reset(p.Patience)
	for err == nil && p.replies.Scan() {
		if _, noReply := parseReply(p.replies.Bytes()); noReply == nil {
			err = p.errorf("wrote more replies than it had turns, such as %s", excerpt(p.replies.Bytes())).
				Fix("put all the decisions of a turn on one line, and exit when the input ends")
			p.stop(nil)
		}
	}
	_ = p.wait() // it has made all its decisions
	p.watchdog.Stop()
	p.stop(nil)
	return err
}

// parseReply refuses unknown keys, since a misspelt one would change a decision unnoticed.
func parseReply(line []byte) (policy.Reply, error) {
	var written struct {
		policy.Reply
		Decisions []struct {
			policy.Decision
			Job *int `json:"job"`
		} `json:"decisions"`
	}
	if !bytes.HasPrefix(bytes.TrimSpace(line), []byte("{")) {
		return written.Reply, errors.New("it is not a JSON object")
	}
	decoder := json.NewDecoder(bytes.NewReader(line))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&written); err != nil {
		return written.Reply, errors.New(strings.TrimPrefix(input.Mismatch(err).Error(), "json: "))
	}
	if len(bytes.TrimSpace(line[decoder.InputOffset():])) > 0 {
		return written.Reply, errors.New("more follows the object")
	}
	reply := written.Reply
	for _, d := range written.Decisions {
		if d.Job == nil {
			return reply, errors.New(`a decision has no "job"`)
		}
		d.Decision.Job = *d.Job
		reply.Decisions = append(reply.Decisions, d.Decision)
	}
	return reply, nil
}

// excerpt returns the start of a message, for an error.
func excerpt(message []byte) string {
	const most = 400
	if len(message) > most {
		message = append(message[:most:most], "..."...)
	}
	return "`" + strings.ToValidUTF8(string(message), "?") + "`"
}
