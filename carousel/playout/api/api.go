// Package api serves a playout engine's HTTP API, its metrics and its status page.
//
// It is not a stable API, and may change in any release.
package api

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"strings"

	"github.com/oddci/oddci/carousel/playout"
	"github.com/oddci/oddci/carousel/playout/planfile"
	"github.com/oddci/oddci/tsmux"
)

const maxJSONSize = 16 << 10

type handler struct {
	keeper *planfile.Keeper
	token  [sha256.Size]byte
	events *schedule
}

// New returns the handler. Events that are scheduled end with ctx.
func New(ctx context.Context, keeper *planfile.Keeper, token string) http.Handler {
	h := &handler{keeper: keeper, token: sha256.Sum256([]byte(token)), events: newSchedule(ctx, keeper.Fire)}
	mux := http.NewServeMux()
	for pattern, serve := range map[string]func(http.ResponseWriter, *http.Request) error{
		"GET /{$}":                 h.page,
		"GET /api/v1/status":       h.status,
		"GET /api/v1/plan":         h.plan,
		"PUT /api/v1/plan":         h.replacePlan,
		"POST /api/v1/plan/reload": h.reloadPlan,
		"PUT /api/v1/applications/{org}/{id}/control": h.setControl,
		"GET /api/v1/events":                          h.listEvents,
		"POST /api/v1/events":                         h.fireEvent,
		"GET /api/v1/events/{number}":                 h.showEvent,
		"DELETE /api/v1/events/{number}":              h.cancelEvent,
	} {
		mux.HandleFunc(pattern, h.guard(serve))
	}
	mux.HandleFunc("GET /healthz", h.health)
	mux.Handle("GET /metrics", newMetrics(keeper.Engine, h.events))
	return mux
}

// problem is the body of every refusal.
type problem struct {
	status  int
	Message string `json:"error"`
	Line    int    `json:"line,omitempty"` // of a plan
}

func (p *problem) Error() string { return p.Message }

func refuse(status int, format string, args ...any) error {
	return &problem{status: status, Message: fmt.Sprintf(format, args...)}
}

func (h *handler) guard(serve func(http.ResponseWriter, *http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		err := h.authorise(w, r)
		if err == nil {
			err = serve(w, r)
		}
		if err == nil {
			return
		}
		p, known := errors.AsType[*problem](err)
		if !known {
			p = &problem{status: http.StatusUnprocessableEntity, Message: err.Error()}
		}
		if fault, inPlan := errors.AsType[*playout.PlanError](err); inPlan {
			p.Line = fault.Line
		} else if errors.Is(err, playout.ErrUnknown) {
			p.status = http.StatusNotFound
		}
		_ = writeJSON(w, p.status, p)
	}
}

// authorise takes the token as a password too, but only for reading: a browser
// sends a password along with other sites' requests.
func (h *handler) authorise(w http.ResponseWriter, r *http.Request) error {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if _, password, basic := r.BasicAuth(); basic && r.Method == http.MethodGet {
		scheme, token = "Bearer", password
	}
	given := sha256.Sum256([]byte(strings.TrimSpace(token)))
	if strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare(given[:], h.token[:]) == 1 {
		return nil
	}
	if r.URL.Path == "/" {
		w.Header().Set("WWW-Authenticate", `Basic realm="OddCI playout: any name, and the token as password"`)
	} else {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	return refuse(http.StatusUnauthorized, "the token is missing or wrong: send Authorization: Bearer TOKEN, or in a browser give it as the password")
}

func writeJSON[T any](w http.ResponseWriter, status int, body T) error {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // a client that has left needs no answer
	return nil
}

func readJSON[T any](w http.ResponseWriter, r *http.Request, example string) (body T, _ error) {
	decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxJSONSize))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&body); err != nil {
		return body, refuse(http.StatusBadRequest, "want JSON such as %s: %v", example, err)
	}
	return body, nil
}

func (h *handler) status(w http.ResponseWriter, _ *http.Request) error {
	return writeJSON(w, http.StatusOK, h.keeper.Status())
}

// health names the alarms, and leaves their messages to those who have the token.
func (h *handler) health(w http.ResponseWriter, _ *http.Request) {
	status, code, alarms := h.keeper.Status(), http.StatusOK, []string{}
	for _, alarm := range status.Alarms {
		alarms = append(alarms, alarm.Name)
	}
	if !status.OnAir || len(alarms) > 0 {
		code = http.StatusServiceUnavailable
	}
	_ = writeJSON(w, code, struct {
		OnAir  bool     `json:"on_air"`
		Alarms []string `json:"alarms"`
	}{status.OnAir, alarms})
}

func (h *handler) plan(w http.ResponseWriter, _ *http.Request) error {
	w.Header().Set("Content-Type", "application/yaml")
	_, _ = w.Write(h.keeper.Text()) // a client that has left needs no answer
	return nil
}

func (h *handler) replacePlan(w http.ResponseWriter, r *http.Request) error {
	text, err := io.ReadAll(io.LimitReader(r.Body, planfile.MaxSize+1))
	if err != nil {
		return refuse(http.StatusBadRequest, "reading the plan: %v", err)
	}
	if err := h.keeper.Replace(text); err != nil {
		return err
	}
	return h.status(w, r)
}

func (h *handler) reloadPlan(w http.ResponseWriter, r *http.Request) error {
	if err := h.keeper.Reload(); err != nil {
		return err
	}
	return h.status(w, r)
}

func (h *handler) setControl(w http.ResponseWriter, r *http.Request) error {
	org, orgErr := playout.ParseNumber(r.PathValue("org"), 1, math.MaxUint32)
	id, idErr := playout.ParseNumber(r.PathValue("id"), 1, math.MaxUint16)
	if orgErr != nil || idErr != nil {
		return refuse(http.StatusNotFound, "want the application's org-id and app-id in the path, as numbers")
	}
	body, err := readJSON[struct{ Control string }](w, r, `{"control": "kill"}`)
	if err != nil {
		return err
	}
	code, err := tsmux.ParseControl(body.Control)
	if err != nil {
		return fmt.Errorf("control: %w", err)
	}
	if err := h.keeper.SetControl(uint32(org), uint16(id), code); err != nil {
		return fmt.Errorf("application %d of organisation %d: %w", id, org, err)
	}
	return h.status(w, r)
}
