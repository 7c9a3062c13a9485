package tv

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/carousel/inspect"
	"github.com/oddci/oddci/emulator/tv/internal/terminal"
)

// What the page and the application are told. web/types.d.ts has the same types.

const maxFilesShown = 200

type state struct {
	broadcastState
	Tuner        string      `json:"tuner"`
	Signal       string      `json:"signal"` // what is wrong with it
	Applications []signalled `json:"applications"`
	Files        []fileState `json:"files"`
	FileCount    int         `json:"fileCount"`
}

// broadcastState is the part that applications see.
type broadcastState struct {
	Program  uint16    `json:"program"`
	Services []service `json:"services"`
	Running  *running  `json:"running"`
}

type service struct {
	Number   uint16              `json:"number"`
	Network  uint16              `json:"onid"`
	Stream   uint16              `json:"tsid"`
	Name     string              `json:"name"`
	Provider string              `json:"provider"`
	Now      *inspect.GuideEvent `json:"now"`
	Next     *inspect.GuideEvent `json:"next"`
	Tags     []int               `json:"tags"`
}

type running struct {
	Run         int    `json:"run"`
	Org         uint32 `json:"org"`
	ID          uint16 `json:"id"`
	Name        string `json:"name"`
	Source      string `json:"source"`
	URL         string `json:"url"`
	Loaded      bool   `json:"loaded"`
	Independent bool   `json:"independent"`
}

type signalled struct {
	Org          uint32   `json:"org"`
	ID           uint16   `json:"id"`
	Name         string   `json:"name"`
	Control      string   `json:"control"`
	Priority     uint8    `json:"priority"`
	ServiceBound bool     `json:"serviceBound"`
	Teletext     bool     `json:"teletext"`
	Sources      []string `json:"sources"`
	Problem      string   `json:"problem"`
}

type fileState struct {
	Path     string  `json:"path"`
	Size     int     `json:"size"`
	Seconds  float64 `json:"seconds"`
	Copies   int     `json:"copies"`
	Progress float64 `json:"progress"`
	Missing  string  `json:"missing"` // why it is not whole
}

// entry is a line of the log.
type entry struct {
	Seconds float64      `json:"seconds"`
	Kind    string       `json:"kind"`
	Text    string       `json:"text"`
	Event   *streamEvent `json:"event,omitempty"`
}

type streamEvent struct {
	Tag  uint8  `json:"tag"`
	ID   uint16 `json:"id"`
	Data string `json:"data"` // in hexadecimal
}

func (s *Set) state(r *reception, at site) state {
	now := state{broadcastState: s.broadcastState(r, at), Tuner: s.config.Tuner, Signal: r.signal(), Files: r.files()}
	now.FileCount, now.Files = len(now.Files), now.Files[:min(len(now.Files), maxFilesShown)]
	for _, app := range r.terminal.Applications() {
		row := signalled{app.Org, app.App, app.Name, app.Control.String(), app.Priority, app.ServiceBound, app.Teletext, nil, r.terminal.Problem(app)}
		for _, transport := range app.Transports {
			row.Sources = append(row.Sources, transport.String())
		}
		now.Applications = append(now.Applications, row)
	}
	return now
}

func (s *Set) broadcastState(r *reception, at site) broadcastState {
	now := broadcastState{Program: r.program, Running: s.running(r, at)}
	network, stream := r.guide.IDs()
	for _, number := range r.programs {
		p := r.guide.Program(number)
		row := service{number, network, stream, p.Name, p.Provider, p.Now, p.Next, nil}
		for _, c := range r.pmts[number].Components {
			if tag, tagged := c.Tag(); tagged {
				row.Tags = append(row.Tags, int(tag))
			}
		}
		now.Services = append(now.Services, row)
	}
	return now
}

// running returns the application for the page to show. Transports that the user has not allowed fail here.
func (s *Set) running(r *reception, at site) *running {
	for run := r.terminal.Running(); run.Number != 0; run = r.terminal.Running() {
		address, err := s.entryAddress(run, at)
		if err == nil || run.Loaded {
			return &running{run.Number, run.Org, run.App, run.Name, run.Transport.String(), address, run.Loaded, run.Independent}
		}
		r.terminal.Failed(run.Number, err.Error())
	}
	return nil
}

// entryAddress returns where the set serves an application's first page.
func (s *Set) entryAddress(run terminal.Run, at site) (string, error) {
	entry := withParameters(run.Entry, run.Parameters)
	if run.Transport.InCarousel() {
		return at.origin(carouselLabel(run.Org, run.Transport.Tag)) + "/" + strings.TrimLeft(entry, "/"), nil
	}
	return s.broadband.served(run.Transport.URL+entry, at)
}

// withParameters adds a creator's query to that of the AIT. The creator's fragment replaces the AIT's.
func withParameters(entry, parameters string) string {
	entry, fragment, _ := strings.Cut(entry, "#")
	query, newFragment, _ := strings.Cut(parameters, "#")
	if query != "" && strings.Contains(entry, "?") {
		query = "&" + query[1:]
	}
	return strings.TrimSuffix(entry+query+"#"+cmp.Or(newFragment, fragment), "#")
}

func (r *reception) signal() string {
	switch {
	case r.ended != "":
		return r.ended
	case r.packets == 0:
		return "No signal"
	case len(r.programs) == 0:
		return "No PAT has listed a service"
	case !slices.Contains(r.programs, r.program):
		return fmt.Sprintf("The stream has no program %d", r.program)
	}
	return ""
}

// files lists those on their way first, and then the latest.
func (r *reception) files() (list []fileState) {
	for _, m := range r.mounts {
		for _, e := range m.entries() {
			if e.Kind != carousel.KindFile {
				continue
			}
			file := m.files[e.Path]
			row := fileState{e.Path, len(file.data), file.at.Round(updateInterval).Seconds(), file.copies, 1, e.Missing}
			if e.Missing != "" {
				received, total := m.receiver.Progress(e.Path)
				row.Progress = min(float64(received)/float64(max(total, 1)), 0.99)
			}
			list = append(list, row)
		}
	}
	slices.SortFunc(list, func(a, b fileState) int {
		return cmp.Or(int(a.Progress)-int(b.Progress), cmp.Compare(b.Seconds, a.Seconds), cmp.Compare(a.Path, b.Path), a.Size-b.Size)
	})
	return list
}
