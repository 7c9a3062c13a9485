// Package client speaks to a running station over its HTTP API.
//
// Its errors match those of packages backend, provider and account with
// [errors.Is], as they do within the station.
package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/oddci/oddci/provider"
	"github.com/oddci/oddci/provider/internal/rest"
)

const (
	firstPause, longestPause = 100 * time.Millisecond, 2 * time.Second

	maxProblem = 64 << 10
)

// Config says which station to speak to, and how.
type Config struct {
	URL   string // such as https://station.example:8443
	Token string
	HTTP  *http.Client // the default is [http.DefaultClient]

	// Patience is how long a call keeps trying while a station that has answered
	// before is away. A call that would do harm twice is repeated only if it was
	// never sent, or turned away unread. Waiting, if set, hears when a call starts to try again.
	Patience time.Duration
	Waiting  func(cause error)

	// Stalled, if set, hears what a call waits for when nothing has moved for some seconds.
	// A request to a station that answers nothing at all fails after Patience, but after
	// 5 s at least and a minute at most, which is also the wait without Patience.
	Stalled func(notice string)
}

// Client is a [provider.API] across the network. It is safe for concurrent use.
type Client struct {
	config Config
	met    atomic.Bool // the station has answered, so its address is right
}

var _ provider.API = (*Client)(nil)

// New checks the configuration, and sends nothing yet.
func New(config Config) (*Client, error) {
	address, err := url.Parse(strings.TrimSpace(config.URL))
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Host == "" || address.User != nil || address.RawQuery+address.Fragment != "" {
		return nil, errors.New("a station's address is http://HOST:PORT or https://HOST:PORT")
	}
	config.URL, config.Token = strings.TrimRight(address.String(), "/"), strings.TrimSpace(config.Token)
	if strings.ContainsFunc(config.Token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, errors.New("a token is one word of ASCII: check what was copied")
	}
	config.HTTP = cmp.Or(config.HTTP, http.DefaultClient)
	return &Client{config: config}, nil
}

// request is one call to the API.
type request struct {
	method, path string
	body         *io.SectionReader
	contentType  string
	key          string        // its idempotency key, if any
	once         bool          // doing it twice is not the same as doing it once
	held         time.Duration // how long the station may hold its answer back on purpose
}

func (r request) with(value any) request {
	encoded, _ := json.Marshal(value) // a value that has no JSON leaves an empty body, which the station refuses
	r.body, r.contentType = io.NewSectionReader(bytes.NewReader(encoded), 0, int64(len(encoded))), "application/json"
	return r
}

func get(path string) request { return request{method: http.MethodGet, path: path} }

// fetch returns the JSON answer to a request.
func fetch[T any](ctx context.Context, c *Client, r request) (answer T, err error) {
	err = c.do(ctx, r, func(response *http.Response) error {
		var fresh T
		if err := json.NewDecoder(response.Body).Decode(&fresh); errors.Is(err, provider.ErrUnavailable) {
			return err
		} else if err != nil {
			return fmt.Errorf("%s does not answer as a station does: %w", c.config.URL, err)
		}
		answer = fresh
		return nil
	})
	return answer, err
}

func (c *Client) command(ctx context.Context, r request) error {
	return c.do(ctx, r, func(*http.Response) error { return nil })
}

// do gives read the answer to a request, again if the station went away meanwhile.
func (c *Client) do(ctx context.Context, r request, read func(*http.Response) error) error {
	return c.persist(ctx, r.once, func(timeout time.Duration) error {
		response, err := c.send(ctx, r, timeout)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		return read(response)
	})
}

// persist tells try how long to wait for a station that answers nothing.
func (c *Client) persist(ctx context.Context, once bool, try func(timeout time.Duration) error) error {
	var away time.Time
	left := cmp.Or(max(c.config.Patience, 0), longestTimeout)
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		err := try(min(max(left, shortestTimeout), longestTimeout))
		if err != nil && ctx.Err() != nil {
			return ctx.Err()
		}
		if !errors.Is(err, provider.ErrUnavailable) {
			return err
		}
		if once && !undone(err) {
			return fmt.Errorf("%w; the station may have done it all the same", err)
		}
		first := away.IsZero()
		if first {
			away = time.Now()
			if timeout, ok := errors.AsType[*timeoutError](err); ok {
				away = away.Add(-timeout.after)
			}
		}
		left = c.config.Patience - time.Since(away)
		if left <= 0 || !c.met.Load() {
			return err
		}
		if first && c.config.Waiting != nil {
			c.config.Waiting(err)
		}
		if !sleep(ctx, pause/2+rand.N(pause/2)) {
			return ctx.Err()
		}
	}
}

// turnedAway is the answer of a station that has not looked at the request.
type turnedAway struct{ *rest.Problem }

func (t turnedAway) Unwrap() error { return t.Problem }

// undone reports whether a request that failed has certainly had no effect.
func undone(err error) bool {
	_, refused := errors.AsType[turnedAway](err)
	failure, ok := errors.AsType[*net.OpError](err)
	return refused || ok && failure.Op == "dial"
}
