package httpapi

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/provider"
	"github.com/oddci/oddci/provider/internal/rest"
)

const maxWaitSeconds = 60

func submitJob(c *call) error {
	spec, err := decode[backend.JobSpec](c, maxSpec)
	if err != nil {
		return err
	}
	var job uuid.UUID
	if keys := c.r.Header.Values(rest.IdempotencyKey); len(keys) > 0 {
		job, err = c.station.SubmitOnce(c.ctx, keys[0], spec)
	} else {
		job, err = c.station.Submit(c.ctx, spec)
	}
	if err != nil {
		return err
	}
	return c.reply(http.StatusCreated, rest.Submitted{Job: job})
}

// listJobs pages from the newest, which is what a user looks for. Ids rise with time.
func listJobs(c *call) error {
	after := uuid.Max
	limit, err := c.limit()
	if err := errors.Join(err, c.query("after", &after)); err != nil {
		return err
	}
	matches, err := jobFilter(c.r.URL.Query())
	if err != nil {
		return err
	}
	all, err := c.station.List(c.ctx)
	all = slices.DeleteFunc(all, func(job backend.JobStatus) bool { return !matches(&job) })
	page := rest.Jobs{Jobs: []backend.JobStatus{}}
	for _, job := range slices.Backward(all) {
		if len(page.Jobs) == limit {
			page.Next = page.Jobs[limit-1].ID.String()
			break
		}
		if bytes.Compare(job.ID[:], after[:]) < 0 {
			page.Jobs = append(page.Jobs, job)
		}
	}
	return c.answer(page, err)
}

// jobFilter reads the parameters state, name and owner, in any letter case.
func jobFilter(query url.Values) (matches func(*backend.JobStatus) bool, err error) {
	state, name, owner := backend.State(strings.ToLower(query.Get("state"))), strings.ToLower(query.Get("name")), query.Get("owner")
	if !slices.Contains([]backend.State{"", backend.Running, backend.Done, backend.Failed, backend.Cancelled}, state) {
		return nil, invalid("the parameter state is %.40q: give running, done, failed or cancelled", state)
	}
	return func(job *backend.JobStatus) bool {
		return (state == "" || job.State == state) && (owner == "" || strings.EqualFold(job.Owner, owner)) && strings.Contains(strings.ToLower(job.Name), name)
	}, nil
}

func (h *Handler) showJob(c *call, id uuid.UUID) error {
	seconds, err := c.number("wait", 0, 0, maxWaitSeconds)
	if err != nil {
		return err
	}
	if seconds > 0 {
		waiting, stop := context.WithTimeout(c.ctx, time.Duration(seconds)*time.Second)
		defer stop()
		defer context.AfterFunc(h.running, stop)()
		if status, err := c.station.Wait(waiting, id); waiting.Err() == nil {
			return c.answer(status, err)
		}
		if h.running.Err() != nil {
			return fmt.Errorf("%w: it is stopping", provider.ErrUnavailable)
		}
	}
	return c.answer(c.station.Status(c.ctx, id))
}

func showSpec(c *call, id uuid.UUID) error { return c.answer(c.station.Spec(c.ctx, id)) }

func cancelJob(c *call, id uuid.UUID) error { return c.acknowledge(c.station.Cancel(c.ctx, id)) }

func deleteJob(c *call, id uuid.UUID) error { return c.acknowledge(c.station.Delete(c.ctx, id)) }

func resumeJob(c *call, id uuid.UUID) error {
	options, err := decode[backend.ResumeOptions](c, maxSpec)
	if err != nil {
		return err
	}
	return c.acknowledge(c.station.Resume(c.ctx, id, options))
}

func sendLog(c *call, id uuid.UUID) error {
	block := c.r.URL.Query().Get("block")
	number, err := c.number("task", 0, 1, math.MaxInt)
	if err != nil {
		return err
	}
	c.w.Header().Set("Content-Type", "application/x-ndjson")
	buffer := bufio.NewWriterSize(c, 64<<10)
	encoder := json.NewEncoder(buffer)
	for task, err := range c.station.Log(c.ctx, id) {
		if err == nil && task.Matches(block, int64(number)) {
			err = encoder.Encode(task)
		}
		if err != nil {
			return err
		}
	}
	return buffer.Flush()
}
