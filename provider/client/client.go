// Package client speaks to a running station over its HTTP API.
//
// Its errors match those of packages backend, provider and account with
// [errors.Is], as they do within the station.
package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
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

	"github.com/oddci/oddci/internal/httpapi/rest"
	"github.com/oddci/oddci/provider"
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
	// never sent. Waiting, if set, hears when a call starts to try again.
	Patience time.Duration
	Waiting  func(cause error)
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
	once         bool // doing it twice is not the same as doing it once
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
	return c.persist(ctx, r.once, func() error {
		response, err := c.send(ctx, r)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		return read(response)
	})
}

func (c *Client) persist(ctx context.Context, once bool, try func() error) error {
	var away time.Time
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		err := try()
		if err != nil && ctx.Err() != nil {
			return ctx.Err()
		}
		if !errors.Is(err, provider.ErrUnavailable) || !c.met.Load() || c.config.Patience <= 0 {
			return err
		}
		if failure, ok := errors.AsType[*net.OpError](err); once && (!ok || failure.Op != "dial") {
			return fmt.Errorf("%w; the station may have done it all the same", err)
		}
		if away.IsZero() {
			if away = time.Now(); c.config.Waiting != nil {
				c.config.Waiting(err)
			}
		}
		if time.Since(away) > c.config.Patience {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause/2 + rand.N(pause/2)):
		}
	}
}

func (c *Client) send(ctx context.Context, r request) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, r.method, c.config.URL+rest.Prefix+r.path, nil)
	if err != nil {
		return nil, err
	}
	if c.config.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.config.Token)
	}
	if r.body != nil && r.body.Size() > 0 {
		request.Body, request.ContentLength = io.NopCloser(io.NewSectionReader(r.body, 0, r.body.Size())), r.body.Size()
		request.Header.Set("Content-Type", r.contentType)
		if r.body.Size() > maxProblem {
			request.Header.Set("Expect", "100-continue") // so that a refusal comes before the upload
		}
	}
	response, err := c.config.HTTP.Do(request)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted || errors.Is(err, http.ErrSchemeMismatch) {
		return nil, fmt.Errorf("%s: %w", c.config.URL, errors.Unwrap(err))
	} else if err != nil {
		return nil, c.lost(errors.Unwrap(err))
	}
	c.met.Store(true)
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		return nil, c.problem(response)
	}
	response.Body = answer{response.Body, c}
	return response, nil
}

func (c *Client) lost(cause error) error {
	return fmt.Errorf("%w at %s: %w", provider.ErrUnavailable, c.config.URL, cause)
}

func (c *Client) problem(response *http.Response) error {
	var problem rest.Problem
	if json.NewDecoder(io.LimitReader(response.Body, maxProblem)).Decode(&problem) == nil && problem.Code != "" {
		return &problem
	}
	status := fmt.Sprint(response.StatusCode, " ", http.StatusText(response.StatusCode))
	if problem.Code = rest.CodeOf(response.StatusCode); response.Request.Method == http.MethodHead || errors.Is(&problem, provider.ErrUnavailable) {
		problem.Message = c.config.URL + " answered " + status
		return &problem
	}
	return fmt.Errorf("%s answered %s, and not as a station does: check the address, and whether it needs https", c.config.URL, status)
}

// answer is a body that says when the station has gone away in the middle of it.
type answer struct {
	io.ReadCloser
	client *Client
}

func (a answer) Read(p []byte) (int, error) {
	n, err := a.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = a.client.lost(err)
	}
	return n, err
}
