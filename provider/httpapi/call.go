package httpapi

import (
	"context"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/provider"
	"github.com/oddci/oddci/provider/account"
	"github.com/oddci/oddci/provider/internal/rest"
	"github.com/oddci/oddci/provider/tenant"
)

const (
	maxSpec    = 8 << 20  // bytes of a job's or an instance's spec, which lists its image's pieces
	maxRequest = 16 << 10 // and of any other JSON

	maxSilence = time.Minute // of a peer in the middle of a body
)

// call is one request.
type call struct {
	w   http.ResponseWriter
	r   *http.Request
	ctx context.Context

	caller    account.Account
	station   *tenant.Tenant
	streaming bool // the status has been sent
}

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %w", backend.ErrInvalid, fmt.Errorf(format, args...))
}

func withID(serve func(*call, uuid.UUID) error) func(*call) error {
	return func(c *call) error {
		id, err := uuid.Parse(c.r.PathValue("id"))
		if err != nil {
			return invalid("%.80q is not an id: want a UUID", c.r.PathValue("id"))
		}
		return serve(c, id)
	}
}

func (c *call) path(name string, value encoding.TextUnmarshaler) error {
	if err := value.UnmarshalText([]byte(c.r.PathValue(name))); err != nil {
		return invalid("%w", err)
	}
	return nil
}

// query leaves the value alone if the parameter is missing.
func (c *call) query(name string, value encoding.TextUnmarshaler) error {
	if text := c.r.URL.Query().Get(name); text != "" {
		if err := value.UnmarshalText([]byte(text)); err != nil {
			return invalid("the parameter %s: %.200v", name, err)
		}
	}
	return nil
}

func (c *call) number(name string, usual, least, most int) (int, error) {
	text := c.r.URL.Query().Get(name)
	if text == "" {
		return usual, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		return 0, invalid("the parameter %s is %.40q: give %d to %d", name, text, least, most)
	}
	return n, nil
}

func (c *call) limit() (int, error) { return c.number("limit", rest.DefaultLimit, 1, rest.MaxLimit) }

// body refuses one that is too large before reading it, where its length is known.
func (c *call) body(limit int64) (io.Reader, error) {
	b := &body{http.MaxBytesReader(c.w, c.r.Body, limit), http.NewResponseController(c.w), limit}
	if c.r.ContentLength > limit {
		return nil, b.tooLarge()
	}
	return b, nil
}

type body struct {
	content    io.Reader
	connection *http.ResponseController
	limit      int64
}

func (b *body) tooLarge() error {
	return fmt.Errorf("%w: the station takes at most %s here", provider.ErrTooLarge, humanize.IBytes(uint64(b.limit)))
}

func (b *body) Read(p []byte) (int, error) {
	_ = b.connection.SetReadDeadline(time.Now().Add(maxSilence)) // not every server has deadlines
	n, err := b.content.Read(p)
	if err == nil || errors.Is(err, io.EOF) {
		_ = b.connection.SetReadDeadline(time.Time{})
		return n, err
	}
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return n, b.tooLarge()
	}
	return n, invalid("the body broke off: %w", err)
}

// decode reads a JSON body, which may be empty. An unknown key is an error, since
// a misspelt one would otherwise be dropped in silence.
func decode[T any](c *call, limit int64) (value T, err error) {
	content, err := c.body(limit)
	if err != nil {
		return value, err
	}
	decoder := json.NewDecoder(content)
	decoder.DisallowUnknownFields()
	if err = decoder.Decode(&value); err == nil {
		if _, err = decoder.Token(); err == nil {
			err = errors.New("more follows the first value")
		}
	}
	switch {
	case errors.Is(err, io.EOF):
		return value, nil
	case errors.Is(err, provider.ErrTooLarge):
		return value, err
	}
	return value, invalid("the JSON body: %.300v", err)
}

func (c *call) reply(status int, value any) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	c.w.Header().Set("Content-Type", "application/json")
	c.w.WriteHeader(status)
	_, _ = c.Write(append(encoded, '\n')) // nobody is left to tell
	return nil
}

// answer replies with a value, unless there was an error.
func (c *call) answer(value any, err error) error {
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, value)
}

// acknowledge replies with nothing, unless there was an error.
func (c *call) acknowledge(err error) error {
	if err == nil {
		c.w.WriteHeader(http.StatusNoContent)
	}
	return err
}

func (c *call) send(contentType string, content []byte) error {
	c.w.Header().Set("Content-Type", contentType)
	_, err := c.Write(content)
	return err
}

// Write sends a part of the body, and gives up on a peer that has stopped reading.
func (c *call) Write(p []byte) (int, error) {
	const piece = 64 << 10
	connection, sent := http.NewResponseController(c.w), 0
	defer func() { _ = connection.SetWriteDeadline(time.Time{}) }()
	for sent < len(p) {
		c.streaming = true
		_ = connection.SetWriteDeadline(time.Now().Add(maxSilence))
		n, err := c.w.Write(p[sent:min(sent+piece, len(p))])
		sent += n
		if err != nil {
			return sent, err
		}
	}
	return sent, nil
}
