package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/oddci/oddci/provider"
	"github.com/oddci/oddci/provider/internal/rest"
)

// send returns an answer whose body has to be closed.
func (c *Client) send(ctx context.Context, r request, timeout time.Duration) (_ *http.Response, err error) {
	ctx, watchdog := c.watch(ctx, r, timeout)
	defer func() {
		if err != nil {
			watchdog.stop(nil)
		}
	}()
	request, err := http.NewRequestWithContext(ctx, r.method, c.config.URL+rest.Prefix+r.path, nil)
	if err != nil {
		return nil, err
	}
	if c.config.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.config.Token)
	}
	if r.key != "" {
		request.Header.Set(rest.IdempotencyKey, r.key)
	}
	if r.body != nil && r.body.Size() > 0 {
		request.Body, request.ContentLength = io.NopCloser(upload{io.NewSectionReader(r.body, 0, r.body.Size()), watchdog}), r.body.Size()
		request.Header.Set("Content-Type", r.contentType)
		if r.body.Size() > maxProblem {
			request.Header.Set("Expect", "100-continue") // so that a refusal comes before the upload
		}
	}
	response, err := c.config.HTTP.Do(request)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted || errors.Is(err, http.ErrSchemeMismatch) {
		return nil, fmt.Errorf("%s: %w", c.config.URL, errors.Unwrap(err))
	} else if err != nil {
		return nil, c.lost(cmp.Or(context.Cause(ctx), errors.Unwrap(err)))
	}
	c.met.Store(true)
	watchdog.moved()
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		return nil, c.problem(response)
	}
	watchdog.paused.Store(true)
	response.Body = answer{response.Body, ctx, watchdog}
	return response, nil
}

func (c *Client) lost(cause error) error {
	return fmt.Errorf("%w at %s: %w", provider.ErrUnavailable, c.config.URL, cause)
}

func (c *Client) problem(response *http.Response) error {
	var problem rest.Problem
	if json.NewDecoder(io.LimitReader(response.Body, maxProblem)).Decode(&problem) == nil && problem.Code != "" {
		if response.Header.Get("Retry-After") != "" {
			return turnedAway{&problem}
		}
		return &problem
	}
	status := fmt.Sprint(response.StatusCode, " ", http.StatusText(response.StatusCode))
	problem.Code = rest.CodeOf(response.StatusCode)
	if response.Request.Method == http.MethodHead || errors.Is(&problem, provider.ErrUnavailable) {
		problem.Message = c.config.URL + " answered " + status
		return &problem
	}
	return fmt.Errorf("%s answered %s, and not as a station does: check the address, and whether it needs https", c.config.URL, status)
}

// answer is a body that says when the station has gone away in the middle of it.
type answer struct {
	io.ReadCloser
	ctx      context.Context
	watchdog *watchdog
}

func (a answer) Read(p []byte) (int, error) {
	a.watchdog.paused.Store(false)
	n, err := a.ReadCloser.Read(p)
	a.watchdog.paused.Store(true)
	a.watchdog.moved()
	if err != nil && !errors.Is(err, io.EOF) {
		err = a.watchdog.client.lost(cmp.Or(context.Cause(a.ctx), err))
	}
	return n, err
}

func (a answer) Close() error {
	defer a.watchdog.stop(nil)
	return a.ReadCloser.Close()
}
