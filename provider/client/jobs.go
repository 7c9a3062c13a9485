package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/provider"
	"github.com/oddci/oddci/provider/internal/rest"
)

// waitSeconds is short enough for proxies, which end requests that stay silent.
const waitSeconds = 20

func jobPath(job uuid.UUID, rest string) string { return "/jobs/" + job.String() + rest }

// Submit implements [backend.Jobs]. A retry after a lost answer makes no second job.
func (c *Client) Submit(ctx context.Context, spec backend.JobSpec) (uuid.UUID, error) {
	return c.SubmitOnce(ctx, uuid.NewString(), spec)
}

// SubmitOnce is Submit with the caller's idempotency key. If the account has a job with
// that key and spec, it returns that job. The same key with another spec is refused.
func (c *Client) SubmitOnce(ctx context.Context, key string, spec backend.JobSpec) (uuid.UUID, error) {
	if key == "" || strings.ContainsFunc(key, unicode.IsControl) {
		return uuid.Nil, fmt.Errorf("%w: an idempotency key is printable text, such as a UUID", backend.ErrInvalid)
	}
	submitted, err := fetch[rest.Submitted](ctx, c, request{method: http.MethodPost, path: "/jobs", key: key}.with(spec))
	if errors.Is(err, provider.ErrUnavailable) {
		err = fmt.Errorf("%w; the station may have the job all the same, under the idempotency key %s", err, key)
	}
	return submitted.Job, err
}

// Spec implements [backend.Jobs].
func (c *Client) Spec(ctx context.Context, job uuid.UUID) (backend.JobSpec, error) {
	return fetch[backend.JobSpec](ctx, c, get(jobPath(job, "/spec")))
}

// Status implements [backend.Jobs].
func (c *Client) Status(ctx context.Context, job uuid.UUID) (backend.JobStatus, error) {
	return fetch[backend.JobStatus](ctx, c, get(jobPath(job, "")))
}

// List implements [backend.Jobs].
func (c *Client) List(ctx context.Context) (all []backend.JobStatus, err error) {
	for after := ""; ; {
		page, err := fetch[rest.Jobs](ctx, c, get(fmt.Sprintf("/jobs?limit=%d&after=%s", rest.MaxLimit, after)))
		all, after = append(all, page.Jobs...), page.Next
		if after == "" {
			slices.Reverse(all)
			return all, err
		}
	}
}

// Wait implements [backend.Jobs].
func (c *Client) Wait(ctx context.Context, job uuid.UUID) (backend.JobStatus, error) {
	status, err := c.Status(ctx, job) // it answers at once, which shows that the address is right
	poll := get(jobPath(job, fmt.Sprint("?wait=", waitSeconds)))
	poll.held = waitSeconds * time.Second
	for err == nil && status.State == backend.Running {
		status, err = fetch[backend.JobStatus](ctx, c, poll)
	}
	return status, err
}

// Cancel implements [backend.Jobs].
func (c *Client) Cancel(ctx context.Context, job uuid.UUID) error {
	return c.command(ctx, request{method: http.MethodPost, path: jobPath(job, "/cancel")})
}

// Resume implements [backend.Jobs].
func (c *Client) Resume(ctx context.Context, job uuid.UUID, options backend.ResumeOptions) error {
	return c.command(ctx, request{method: http.MethodPost, path: jobPath(job, "/resume"), once: options.From != ""}.with(options))
}

// Delete implements [backend.Jobs].
func (c *Client) Delete(ctx context.Context, job uuid.UUID) error {
	return c.command(ctx, request{method: http.MethodDelete, path: jobPath(job, ""), once: true})
}

// Output implements [backend.Jobs]. After a break it goes on where it was.
func (c *Client) Output(ctx context.Context, job uuid.UUID, w io.Writer) error {
	return c.Results(ctx, job, backend.ResultOptions{Partial: true}, w)
}

// Results implements [backend.Jobs]. After a break it goes on where it was.
func (c *Client) Results(ctx context.Context, job uuid.UUID, options backend.ResultOptions, w io.Writer) error {
	query := url.Values{"partial": {strconv.FormatBool(options.Partial)}}
	if options.Block != "" {
		query.Set("block", options.Block)
	}
	if options.Task != 0 {
		query.Set("task", strconv.FormatInt(options.Task, 10))
	}
	switch {
	case options.Files:
		return c.stream(ctx, get(jobPath(job, "/files?"+query.Encode())), w)
	case options.Follow:
		return c.follow(ctx, job, query, w)
	}
	return c.stream(ctx, get(jobPath(job, "/output?"+query.Encode())), w)
}

// Log implements [backend.Jobs].
func (c *Client) Log(ctx context.Context, job uuid.UUID) iter.Seq2[backend.TaskRecord, error] {
	return func(yield func(backend.TaskRecord, error) bool) {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		lines, w := io.Pipe()
		defer lines.Close()
		go func() { w.CloseWithError(c.stream(ctx, get(jobPath(job, "/log")), w)) }()
		for decoder := json.NewDecoder(lines); ; {
			var task backend.TaskRecord
			if err := decoder.Decode(&task); err == io.EOF || !yield(task, err) || err != nil {
				return
			}
		}
	}
}
