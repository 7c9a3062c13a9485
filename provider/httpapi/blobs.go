package httpapi

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images"
	"github.com/oddci/oddci/internal/images/layered"
	"github.com/oddci/oddci/provider"
	"github.com/oddci/oddci/provider/internal/rest"
)

const octetStream = "application/octet-stream"

// openUpload returns a request's body, held to the limits of the station, the account and the disk.
func (h *Handler) openUpload(c *call) (io.ReadCloser, error) {
	content, err := c.body(h.config.MaxUpload)
	if err == nil {
		err = c.station.Expect(c.ctx, c.r.ContentLength)
	}
	if err != nil {
		return nil, err
	}
	return h.config.Disk.Upload(content, c.r.ContentLength)
}

func (h *Handler) upload(c *call) error {
	content, err := h.openUpload(c)
	if err != nil {
		return err
	}
	defer content.Close()
	digest, size, err := c.station.Put(c.ctx, content)
	if err != nil {
		return err
	}
	return c.reply(http.StatusCreated, rest.Blob{Digest: digest, Size: size})
}

// uploadImage stores each manifest and piece of an image file as a blob, one at a time.
func (h *Handler) uploadImage(c *call) error {
	content, err := h.openUpload(c)
	if err != nil {
		return err
	}
	defer content.Close()
	manifests, err := layered.ReadFile(content, func(piece box.Blob, _ int64) error {
		return provider.PutBlobs(c.ctx, c.station, []box.Blob{piece})
	})
	if errors.Is(err, layered.ErrFile) {
		return fmt.Errorf("%w: %w", backend.ErrInvalid, err)
	} else if err != nil {
		return err
	}
	image, err := images.OfManifests(manifests)
	if err != nil {
		return fmt.Errorf("%w: %w", backend.ErrInvalid, err)
	}
	if err := provider.PutBlobs(c.ctx, c.station, manifests); err != nil {
		return err
	}
	return c.reply(http.StatusCreated, image)
}

func download(c *call) error {
	var digest box.Digest
	if err := c.path("digest", &digest); err != nil {
		return err
	}
	size, err := c.station.Size(c.ctx, digest)
	if err != nil {
		return err
	}
	c.w.Header().Set("Content-Type", octetStream)
	if c.r.Method == http.MethodHead {
		c.w.Header().Set("Content-Length", strconv.FormatInt(size, 10))
		return nil
	}
	content, err := c.station.Get(c.ctx, digest)
	if err != nil {
		return err
	}
	defer content.Close()
	_, err = io.Copy(c, content)
	return err
}
