package httpapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"strconv"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/provider"
)

func (c *call) truth(name string) (bool, error) {
	text := c.r.URL.Query().Get(name)
	value, err := strconv.ParseBool(cmp.Or(text, "false"))
	if err != nil {
		return false, invalid("the parameter %s is %.40q: give true or false", name, text)
	}
	return value, nil
}

func (h *Handler) sendOutput(c *call, id uuid.UUID) error {
	follow, err := c.truth("follow")
	if err != nil {
		return err
	}
	c.w.Header().Set("Content-Type", octetStream)
	if !follow {
		return c.sendResults(c.ctx, id, backend.ResultOptions{}, c)
	}
	following, stop := context.WithCancel(c.ctx)
	defer stop()
	defer context.AfterFunc(h.running, stop)()
	err = c.sendResults(following, id, backend.ResultOptions{Follow: true}, flushing{c})
	if err != nil && h.running.Err() != nil {
		return fmt.Errorf("%w: it is stopping", provider.ErrUnavailable)
	}
	return err
}

func sendFiles(c *call, id uuid.UUID) error {
	task, err := c.number("task", 0, 1, math.MaxInt)
	if err != nil {
		return err
	}
	c.w.Header().Set("Content-Type", octetStream)
	return c.sendResults(c.ctx, id, backend.ResultOptions{Files: true, Task: int64(task)}, c)
}

// sendResults adds the parameters block and partial to the options.
func (c *call) sendResults(ctx context.Context, id uuid.UUID, options backend.ResultOptions, w io.Writer) (err error) {
	options.Block = c.r.URL.Query().Get("block")
	if options.Partial, err = c.truth("partial"); err != nil {
		return err
	}
	err = c.station.Results(ctx, id, options, w)
	if errors.Is(err, backend.ErrNotDone) {
		return fmt.Errorf("%w with ?partial=true", err)
	}
	return err
}

// flushing sends each write at once.
type flushing struct{ *call }

func (f flushing) Write(p []byte) (int, error) {
	n, err := f.call.Write(p)
	if err == nil {
		err = http.NewResponseController(f.w).Flush()
	}
	return n, err
}
