package kubectl

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os/exec"
	"regexp"
	"strings"
	"time"
)

// What the API server may answer, other than with objects.
var (
	errAbsent    = errors.New("the cluster does not have them")
	errForbidden = errors.New("you may not read them")
	errExpired   = errors.New("the watch has expired")
)

// patience is how long a request may take, beyond the time that a watch is asked to last.
const patience = time.Minute

// client sends GET requests through `kubectl get --raw`. Unlike `kubectl get --watch`, that shows where a list
// ends, and can take up a watch where the last one stopped.
type client struct {
	program string
	context string // empty inside a pod, where there is no kubeconfig
	prefix  string // the path in the server's address, which --raw leaves out
}

// newClient settles on a context, so that the recording does not follow `kubectl config use-context` elsewhere.
func newClient(ctx context.Context, program, kubeContext string) *client {
	c := &client{program: program, context: kubeContext}
	if c.context == "" {
		c.context = c.setting(ctx, "current-context")
	}
	server, err := url.Parse(c.setting(ctx, "view", "--minify", "--output=jsonpath={.clusters[0].cluster.server}"))
	if err == nil && server.Host != "" {
		c.prefix = strings.TrimSuffix(server.EscapedPath(), "/")
	}
	return c
}

// setting returns what `kubectl config` prints, or "" if it fails.
func (c *client) setting(ctx context.Context, args ...string) string {
	out, err := c.command(ctx, append([]string{"config"}, args...)...).Output()
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(out))
}

func (c *client) command(ctx context.Context, args ...string) *exec.Cmd {
	if c.context != "" {
		args = append(args, "--context="+c.context)
	}
	cmd := exec.CommandContext(ctx, c.program, args...)
	cmd.WaitDelay = time.Second // a login plugin may outlive kubectl and hold its pipes
	return cmd
}

// get decodes the reply to one request.
func (c *client) get(ctx context.Context, path string, into any) error {
	return c.stream(ctx, path, patience, func(reply *json.Decoder) error { return reply.Decode(into) })
}

// stream calls read with the reply as it arrives, and ends kubectl if read fails or the time is up.
func (c *client) stream(ctx context.Context, path string, limit time.Duration, read func(*json.Decoder) error) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var complaint bytes.Buffer
	reply, out := io.Pipe()
	cmd := c.command(ctx, "get", "--raw="+c.prefix+path)
	cmd.Stdout = out
	cmd.Stderr = &complaint
	ended := make(chan error, 1)
	go func() {
		ended <- cmd.Run()
		_ = out.Close()
	}()
	readErr := read(json.NewDecoder(reply))
	cutShort := errors.Is(readErr, io.EOF) || errors.Is(readErr, io.ErrUnexpectedEOF)
	refused := readErr != nil && !cutShort
	if refused {
		cancel()
	}
	_, _ = io.Copy(io.Discard, reply)
	runErr := <-ended
	switch {
	case refused:
		return readErr
	case runErr == nil || errors.Is(runErr, exec.ErrWaitDelay):
		return readErr
	case ctx.Err() != nil:
		return errors.New("kubectl did not answer in time")
	}
	return explain(complaint.String(), runErr)
}

var userInURL = regexp.MustCompile(`://[^/\s]*@`)

// explain turns kubectl's complaint into an error.
func explain(complaint string, exit error) error {
	switch {
	case strings.Contains(complaint, "(NotFound)"):
		return errAbsent
	case strings.Contains(complaint, "(Forbidden)"):
		return errForbidden
	case strings.Contains(complaint, "(Expired)") || strings.Contains(complaint, "(Gone)"):
		return errExpired
	}
	lines := strings.Split(strings.TrimSpace(complaint), "\n")
	last := userInURL.ReplaceAllString(lines[len(lines)-1], "://")
	return fmt.Errorf("kubectl: %s", cmp.Or(last, exit.Error()))
}
