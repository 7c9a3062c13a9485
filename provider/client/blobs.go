package client

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/tempdir"
	"github.com/oddci/oddci/provider/account"
	"github.com/oddci/oddci/provider/internal/rest"
)

// Put uploads a blob, unless the station has it. Content that can be read only once
// passes through a temporary file.
func (c *Client) Put(ctx context.Context, content io.Reader) (digest box.Digest, size int64, err error) {
	body, ok := section(content)
	if !ok {
		dir, err := tempdir.Make("", "upload")
		if err != nil {
			return digest, 0, err
		}
		defer func() { _ = dir.Remove() }() // or a later upload does
		spool, err := os.Create(filepath.Join(dir.Path, "blob"))
		if err != nil {
			return digest, 0, err
		}
		defer spool.Close()
		if size, err = io.Copy(spool, content); err != nil {
			return digest, 0, err
		}
		body = io.NewSectionReader(spool, 0, size)
	}
	hash := sha256.New()
	if size, err = io.Copy(hash, body); err != nil {
		return digest, 0, err
	}
	digest = box.Digest(hash.Sum(nil))
	// An answer to HEAD gives no reason, so the upload is left to fetch one.
	_, err = c.Size(ctx, digest)
	if !errors.Is(err, backend.ErrNotFound) && !errors.Is(err, account.ErrUnauthorized) && !errors.Is(err, account.ErrForbidden) {
		return digest, size, err
	}
	stored, err := fetch[rest.Blob](ctx, c, request{method: http.MethodPost, path: "/blobs", body: body, contentType: "application/octet-stream"})
	if err == nil && stored.Digest != digest {
		err = fmt.Errorf("blob %.12s changed while it was uploaded: try again once it is written", digest)
	}
	return digest, size, err
}

// section returns what is left of content, if that can be read more than once.
func section(content io.Reader) (*io.SectionReader, bool) {
	file, ok := content.(interface {
		io.ReaderAt
		io.Seeker
	})
	if !ok {
		return nil, false
	}
	start, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return nil, false
	}
	end, err := file.Seek(0, io.SeekEnd)
	return io.NewSectionReader(file, start, end-start), err == nil && end > start
}

// Size implements [backend.Blobs].
func (c *Client) Size(ctx context.Context, digest box.Digest) (size int64, err error) {
	err = c.do(ctx, request{method: http.MethodHead, path: "/blobs/" + digest.String()}, func(response *http.Response) error {
		size = response.ContentLength
		return nil
	})
	return size, err
}

// Get implements [backend.Blobs].
func (c *Client) Get(ctx context.Context, digest box.Digest) (content io.ReadCloser, err error) {
	err = c.persist(ctx, false, func(timeout time.Duration) error {
		response, err := c.send(ctx, get("/blobs/"+digest.String()), timeout)
		if err == nil {
			content = response.Body
		}
		return err
	})
	return content, err
}
