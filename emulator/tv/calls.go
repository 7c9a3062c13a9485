package tv

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"

	"github.com/oddci/oddci/emulator/tv/internal/terminal"
)

// start is what the terminal's script learns from each call.
type start struct {
	broadcastState
	Page      string            `json:"page"`
	UserAgent string            `json:"userAgent"`
	Carousel  bool              `json:"carousel"`
	Origins   map[string]string `json:"origins"`
}

var errNotRunning = errors.New("the application has ended")

// serveCall does what HbbTV lets the running application ask of a terminal.
func (s *Set) serveCall(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	run, _ := strconv.Atoi(query.Get("run"))
	var err error
	switch r.PathValue("call") {
	case "start":
	case "create":
		err = s.create(r.Context(), run, query.Get("url"))
	case "destroy":
		err = s.asRunning(run, func(on *reception) error { on.terminal.Exit(); return nil })
	case "channel":
		err = s.asRunning(run, func(on *reception) error { return on.selectByApplication(query.Get("program")) })
	default:
		err = errors.New("the set has no such call")
	}
	if err != nil {
		if !errors.Is(err, errNotRunning) {
			s.report(r, 0, err)
		}
		http.Error(w, err.Error(), http.StatusConflict)
		return
	}
	_, at := siteOf(r)
	answer := start{Page: at.page(), UserAgent: userAgent, Origins: map[string]string{}}
	_, answer.Carousel = mountedTag(r)
	for _, origin := range s.broadband.origins() {
		answer.Origins[origin] = at.origin(broadbandLabel(origin))
	}
	s.receive(func(on *reception) { answer.broadcastState = s.broadcastState(on, at) })
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(answer)
}

// asRunning ignores an application that has been replaced, and whose page is still there.
func (s *Set) asRunning(run int, act func(*reception) error) error {
	err := errNotRunning
	s.receive(func(on *reception) {
		if run != 0 && on.terminal.Running().Number == run {
			err = act(on)
		}
	})
	return err
}

// selectByApplication is setChannel. Program 0 stands for null.
func (r *reception) selectByApplication(text string) error {
	number, err := strconv.ParseUint(text, 10, 16)
	switch program := uint16(number); {
	case err != nil || program != 0 && !slices.Contains(r.programs, program):
		return fmt.Errorf("setChannel: the stream has no program %s", text)
	case program == 0:
		r.terminal.LeaveService()
	case program != r.program || r.terminal.Running().Independent:
		r.terminal.SelectForApplication(r.now())
		r.tune(program)
	}
	return nil
}

var aitLocator = regexp.MustCompile(`(?i)^dvb://[^/]+\.ait/([0-9a-f]{1,8})\.([0-9a-f]{1,4})([?#].*)?$`)

// create is createApplication, for an entry of the AIT, an XML AIT or a web page.
func (s *Set) create(ctx context.Context, run int, address string) (err error) {
	if parts := aitLocator.FindStringSubmatch(address); parts != nil {
		org, _ := strconv.ParseUint(parts[1], 16, 32)
		id, _ := strconv.ParseUint(parts[2], 16, 16)
		err = s.asRunning(run, func(on *reception) error {
			return on.terminal.Create(terminal.ID{Org: uint32(org), App: uint16(id)}, parts[3])
		})
	} else {
		err = s.createIndependent(ctx, run, address)
	}
	if err != nil {
		return fmt.Errorf("createApplication(%q): %w", address, err)
	}
	return nil
}

func (s *Set) createIndependent(ctx context.Context, run int, address string) error {
	app, err := s.broadband.application(ctx, address)
	if err != nil {
		return err
	}
	return s.asRunning(run, func(on *reception) error { on.terminal.CreateIndependent(app); return nil })
}
