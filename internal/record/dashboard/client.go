package dashboard

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/rehearse/rehearse/internal/base/input"
)

const (
	// maxRows is the most that Ray gives in one reply, unless its head was told otherwise.
	maxRows       = 10_000
	maxReplyBytes = 1 << 30
	// patience is twice the time that the dashboard allows itself.
	patience = time.Minute
)

// client asks one dashboard. Its errors hold no credentials, and nothing of a reply but its status.
type client struct {
	address *url.URL
	token   string
	limit   int
	http    http.Client
}

func newClient(address, token string, limit int) (*client, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, input.Errorf("the address of Ray's dashboard is not an HTTP URL").
			Fix("write http://HOST:8265, as for `ray job submit`, and not the address of the GCS or of Ray Client")
	}
	return &client{address: parsed, token: token, limit: limit, http: http.Client{
		Timeout: patience,
		// A redirect would take the credentials to another address.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// filter keeps the rows whose field is, or with "!=" is not, a value.
type filter struct{ field, predicate, value string }

// listing is one reply.
type listing struct {
	Rows []row `json:"result"`
	// Total counts those that Ray has cut from the reply, and the tasks that it has forgotten.
	Total          int      `json:"total"`
	Warnings       []string `json:"warnings"`
	PartialFailure string   `json:"partial_failure_warning"`
	// whole is set if the reply has all the rows that Ray still knows.
	whole bool
}

func (c *client) list(ctx context.Context, of kind, filters ...filter) (*listing, error) {
	query := url.Values{"limit": {strconv.Itoa(c.limit)}}
	if of != drivers {
		query.Set("detail", "1")
	}
	for _, f := range filters {
		query.Add("filter_keys", f.field)
		query.Add("filter_predicates", f.predicate)
		query.Add("filter_values", f.value)
	}
	address := c.address.JoinPath("api", "v0", string(of))
	address.RawQuery = query.Encode()
	var reply struct {
		Result bool
		Data   struct{ Result *listing }
	}
	if err := c.get(ctx, address, &reply); err != nil {
		return nil, fmt.Errorf("cannot list %s: %w", of, err)
	}
	l := reply.Data.Result
	if !reply.Result || l == nil {
		return nil, fmt.Errorf("cannot list %s: the reply has no list", of)
	}
	counted := of == tasks || len(filters) > 0 || l.Total <= len(l.Rows)
	l.whole = counted && len(l.Rows) < c.limit && len(l.Warnings) == 0 && l.PartialFailure == ""
	return l, nil
}

func (c *client) get(ctx context.Context, address *url.URL, into any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), http.NoBody)
	if err != nil {
		return withoutAddress(err)
	}
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return withoutAddress(err)
	}
	defer func() { _ = response.Body.Close() }() // nothing was written, so nothing can be lost
	switch status := response.StatusCode; status {
	case http.StatusOK:
	case http.StatusUnauthorized, http.StatusForbidden:
		return fmt.Errorf("the dashboard answered %d; give the cluster's token with --token-file", status)
	default:
		return fmt.Errorf("the dashboard answered %d %s", status, http.StatusText(status))
	}
	if json.NewDecoder(io.LimitReader(response.Body, maxReplyBytes)).Decode(into) != nil {
		return errors.New("the reply is cut short, over 1 GiB, or not that of Ray's state API")
	}
	return nil
}

// withoutAddress drops the URL from an error, since it may hold credentials.
func withoutAddress(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}
