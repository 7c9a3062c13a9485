// Package httpapi serves a station's versioned HTTP API, its health and its metrics.
// The API is described in openapi.yaml, and package client speaks it.
//
// It is not a stable API, and may change in any release.
package httpapi

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/http"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/controller"
	"github.com/oddci/oddci/controller/admission"
	"github.com/oddci/oddci/provider"
	"github.com/oddci/oddci/provider/account"
	"github.com/oddci/oddci/provider/accountstore"
	"github.com/oddci/oddci/provider/diskspace"
	"github.com/oddci/oddci/provider/internal/rest"
	"github.com/oddci/oddci/provider/tenant"
)

// DefaultMaxUpload is the largest blob, in bytes, unless [Config] says otherwise.
const DefaultMaxUpload = 4 << 30

//go:embed openapi.yaml
var document []byte

// Config is what a handler serves.
type Config struct {
	Provider  *provider.Provider
	Accounts  *accountstore.Store
	Tenants   *tenant.Tenants
	Gate      *admission.Gate
	Disk      *diskspace.Budget
	MaxUpload int64
	Log       zerolog.Logger
}

// Handler answers under /api/, and at /healthz and /metrics.
type Handler struct {
	config  Config
	running context.Context
	history history
	scans   scanLimiter
	metrics *metrics
	mux     *http.ServeMux
	origins http.CrossOriginProtection
}

// New returns a handler, which samples the station and enforces storage quotas
// until ctx ends. Then requests that wait for a job end too.
func New(ctx context.Context, config Config) *Handler {
	config.MaxUpload = cmp.Or(config.MaxUpload, DefaultMaxUpload)
	h := &Handler{config: config, running: ctx, scans: make(scanLimiter, 1), mux: http.NewServeMux()}
	h.metrics = newMetrics(config.Provider)
	for _, r := range h.routes() {
		h.mux.Handle(r.pattern, h.metrics.count(r.pattern, h.guard(r)))
	}
	h.mux.Handle("/", h.guard(route{role: anyone, serve: func(c *call) error {
		return fmt.Errorf("%.20s %.200q is %w: see %s/openapi.yaml", c.r.Method, c.r.URL.Path, backend.ErrNotFound, rest.Prefix)
	}}))
	h.sample(ctx)
	go every(ctx, sampleEvery, h.sample)
	go every(ctx, enforceEvery, h.enforce)
	return h
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Content-Security-Policy", "default-src 'none'; sandbox") // results and blobs are users' bytes
	h.mux.ServeHTTP(w, r)
}

func (h *Handler) guard(route route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c := &call{w: w, r: r, ctx: r.Context()}
		err := h.admit(c, route.role)
		if err == nil {
			if r.Method != http.MethodGet {
				h.config.Disk.ReleaseIfFull()
			}
			err = route.serve(c)
		}
		if err != nil {
			h.fail(c, err)
		}
	}
}

func (h *Handler) fail(c *call, err error) {
	if errors.Is(err, syscall.ENOSPC) {
		err = fmt.Errorf("%w: %s", provider.ErrNoSpace, diskspace.Advice)
	}
	if passing := h.health() != nil || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, nats.ErrTimeout) ||
		errors.Is(err, nats.ErrNoResponders) || errors.Is(err, jetstream.ErrNoStreamResponse) || errors.Is(err, controller.ErrSuperseded); passing {
		if problem, _ := rest.Describe(err); problem.Code == rest.Internal {
			err = fmt.Errorf("%w: it is stopping, or its store does not answer", provider.ErrUnavailable)
		}
	}
	problem, status := rest.Describe(err)
	if problem.Code == rest.Internal && c.ctx.Err() == nil {
		h.config.Log.Error().Err(err).Str("route", c.r.Pattern).Msg("a request failed")
		if !c.caller.May(account.Admin) {
			problem.Message, problem.Plain = "the station failed: its log says why", ""
		}
	}
	if c.streaming {
		panic(http.ErrAbortHandler) // or the part that was sent would pass for the whole
	}
	if status == http.StatusUnauthorized {
		c.w.Header().Set("WWW-Authenticate", "Bearer")
	}
	_ = c.reply(status, problem)
}

func (h *Handler) health() error {
	switch {
	case h.running.Err() != nil:
		return errors.New("it is stopping")
	case h.config.Provider.Err() != nil:
		return errors.New("its backend has stopped")
	}
	return nil
}

func (h *Handler) serveHealth(c *call) error {
	if err := h.health(); err != nil {
		return fmt.Errorf("%w: %w", provider.ErrUnavailable, err)
	}
	return c.send("text/plain; charset=utf-8", []byte("ok\n"))
}

const enforceEvery = time.Second

func (h *Handler) enforce(ctx context.Context) {
	if err := h.config.Tenants.Enforce(ctx); err != nil && h.health() == nil {
		h.config.Log.Warn().Err(err).Msg("storage quotas were not checked; trying again")
	}
}

func every(ctx context.Context, period time.Duration, do func(context.Context)) {
	for ticks := time.Tick(period); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			do(ctx)
		}
	}
}
