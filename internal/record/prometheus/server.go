package prometheus

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/api"
	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/rehearse/rehearse/internal/base/input"
)

// patience is a little over the time that Prometheus allows a query by default.
const patience = 150 * time.Second

// errTooMuch is a refusal that a query over less time may escape.
var errTooMuch = errors.New("the query is too large for the server")

// server asks one Prometheus. Its errors and warnings hold neither its address nor any credentials.
type server struct {
	api      v1.API
	matchers []string // for every series
	secrets  []string
	warnings []string
}

var labelName = regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_]*$`)

func newServer(o Options) (*server, error) {
	address, err := url.Parse(o.URL)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, input.Errorf("the address of Prometheus is not a URL").
			Fix("write http://HOST:PORT or https://HOST/PATH, with any special character of a password as %%XX")
	}
	s := &server{secrets: []string{o.Token}}
	for _, label := range o.Labels {
		name, value, found := strings.Cut(label, "=")
		if !found || !labelName.MatchString(name) {
			return nil, input.Errorf("%q is not NAME=VALUE", label).In("--label")
		}
		s.matchers = append(s.matchers, name+"="+strconv.Quote(value))
	}
	var login authorization
	if address.User != nil {
		password, _ := address.User.Password()
		basic := base64.StdEncoding.EncodeToString([]byte(address.User.Username() + ":" + password))
		s.secrets = append(s.secrets, basic, password, address.User.Username())
		login = authorization("Basic " + basic)
		address.User = nil
	}
	if o.Token != "" {
		login = authorization("Bearer " + o.Token)
	}
	for _, values := range address.Query() {
		s.secrets = append(s.secrets, values...)
	}
	client, err := api.NewClient(api.Config{Address: address.String(), Client: &http.Client{
		Transport: login,
		Timeout:   patience,
		// A redirect would take the credentials to another address.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}})
	if err != nil {
		return nil, s.explain(err)
	}
	s.api = v1.NewAPI(client)
	return s, nil
}

// authorization is a transport that sends itself as that header, unless it is empty.
type authorization string

func (a authorization) RoundTrip(r *http.Request) (*http.Response, error) {
	if a != "" {
		r = r.Clone(r.Context())
		r.Header.Set("Authorization", string(a))
	}
	return api.DefaultRoundTripper.RoundTrip(r)
}

// selector returns the PromQL for a metric of the chosen cluster.
func (s *server) selector(metric string, matchers ...string) string {
	return metric + "{" + strings.Join(slices.Concat(matchers, s.matchers), ",") + "}"
}

func (s *server) instant(ctx context.Context, query string, at time.Time) (model.Vector, error) {
	value, warnings, _, err := s.api.Query(ctx, query, at)
	return answer[model.Vector](s, value, warnings, err)
}

func (s *server) steps(ctx context.Context, query string, w window) (model.Matrix, error) {
	value, warnings, _, err := s.api.QueryRange(ctx, query, v1.Range{Start: w.from, End: w.to, Step: step})
	return answer[model.Matrix](s, value, warnings, err)
}

func answer[T model.Value](s *server, value model.Value, warnings v1.Warnings, err error) (T, error) {
	for _, warning := range warnings {
		warning = s.redact(warning)
		if !slices.Contains(s.warnings, warning) {
			s.warnings = append(s.warnings, warning)
		}
	}
	typed, ok := value.(T)
	if err != nil {
		return typed, s.explain(err)
	}
	if !ok {
		return typed, errors.New("the server's answer is not that of Prometheus")
	}
	return typed, nil
}

func (s *server) explain(err error) error {
	if errors.Is(err, context.Canceled) {
		return context.Canceled
	}
	tooMuch := false
	if failed, ok := errors.AsType[*url.Error](err); ok {
		_, unreachable := errors.AsType[*net.OpError](err)
		tooMuch = failed.Timeout() && !unreachable
		err = failed.Err
	}
	if refusal, ok := errors.AsType[*v1.Error](err); ok {
		// Prometheus answers 422 to too many samples and 503 to too much time, and a proxy 504.
		tooMuch = slices.Contains([]v1.ErrorType{v1.ErrExec, v1.ErrTimeout, v1.ErrServer}, refusal.Type)
	}
	if tooMuch {
		return fmt.Errorf("%w (%s)", errTooMuch, s.redact(err.Error()))
	}
	return fmt.Errorf("cannot query Prometheus: %s", s.redact(err.Error()))
}

// redact is for a server that repeats what it was sent.
func (s *server) redact(text string) string {
	longestFirst := func(a, b string) int { return len(b) - len(a) }
	var pairs []string
	for _, secret := range slices.SortedFunc(slices.Values(s.secrets), longestFirst) {
		if secret != "" {
			pairs = append(pairs, secret, "xxxxx", url.QueryEscape(secret), "xxxxx")
		}
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
