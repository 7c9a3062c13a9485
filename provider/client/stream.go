package client

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"hash"
	"io"
	"math"
	"net/http"
	"net/url"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/provider"
)

// download copies answers to w. It skips what w has from an earlier answer, provided that those
// bytes are still the same.
type download struct {
	w       io.Writer
	written int64
	hash    hash.Hash
}

func (d *download) read(response *http.Response) error {
	again := sha256.New()
	if _, err := io.Copy(again, io.LimitReader(response.Body, d.written)); err != nil {
		return err
	}
	if !bytes.Equal(again.Sum(nil), d.hash.Sum(nil)) {
		return errors.New("the job changed during a break in the download: fetch it again")
	}
	n, err := io.Copy(io.MultiWriter(d.w, d.hash), response.Body)
	d.written += n
	return err
}

// stream copies an answer to w, and after a break asks again.
func (c *Client) stream(ctx context.Context, r request, w io.Writer) error {
	d := download{w: w, hash: sha256.New()}
	return c.do(ctx, r, d.read)
}

// follow is stream for an output that grows for as long as its job runs. A proxy may end a silent
// request, and the station may restart, any number of times: it gives up only when the station stays away.
func (c *Client) follow(ctx context.Context, job uuid.UUID, query url.Values, w io.Writer) error {
	query.Set("follow", "true")
	r, d := get(jobPath(job, "/output?"+query.Encode())), download{w: w, hash: sha256.New()}
	r.held = math.MaxInt64
	for {
		started := time.Now()
		err := c.do(ctx, r, d.read)
		if !errors.Is(err, provider.ErrUnavailable) || time.Since(started) < waitSeconds*time.Second {
			return err
		}
		if _, statusErr := c.Status(ctx, job); statusErr != nil {
			return err
		}
	}
}
