package httpapi

import (
	"io"
	"net/http"
	"strconv"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/provider/internal/rest"
)

const octetStream = "application/octet-stream"

func (h *Handler) upload(c *call) error {
	content, err := c.body(h.config.MaxUpload)
	if err == nil {
		err = c.station.Expect(c.ctx, c.r.ContentLength)
	}
	if err != nil {
		return err
	}
	counted, err := h.config.Disk.Upload(content, c.r.ContentLength)
	if err != nil {
		return err
	}
	defer counted.Close()
	digest, size, err := c.station.Put(c.ctx, counted)
	if err != nil {
		return err
	}
	return c.reply(http.StatusCreated, rest.Blob{Digest: digest, Size: size})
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
