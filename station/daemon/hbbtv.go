package daemon

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/carousel/playout"
	"github.com/oddci/oddci/internal/wire"
	"github.com/oddci/oddci/provider/join"
	"github.com/oddci/oddci/station"
	"github.com/oddci/oddci/tsmux"
)

const (
	// The agent's entry in the HbbTV AIT. One of the input's with the same ids would be replaced, so the id is an unlikely one.
	hbbtvOrgID, hbbtvID = 1, 0x0DDC

	yieldCheckEvery = 200 * time.Millisecond
)

// HbbTV is how televisions join. Without a URL none does.
type HbbTV struct {
	URL   string // the station as sets reach it
	Words join.Words
}

// prepareHbbTV checks the settings, and passes them on to the station.
func (d *daemon) prepareHbbTV() error {
	if d.HbbTV.URL == "" {
		return nil
	}
	address, err := url.Parse(d.HbbTV.URL)
	switch {
	case err != nil || address.Hostname() == "" || address.User != nil || strings.ContainsAny(d.HbbTV.URL, "?#") ||
		address.Scheme != "http" && address.Scheme != "https":
		return errors.New("--hbbtv: want the station's address as televisions reach it, such as https://station.example.org")
	case address.Scheme == "http" && !isLoopback(address.Hostname()):
		return fmt.Errorf("--hbbtv %s: use https://, because over plain HTTP a set withholds the cryptography that a box needs", address)
	case d.Station.NATS != "" && d.Network.NATSWebSocket == "":
		return errors.New("--hbbtv with --nats needs --nats-websocket, through which sets report")
	case d.AIT == tsmux.AITReplace:
		return errors.New("--ait replace would take the broadcaster's applications off the air for --hbbtv: give --ait merge")
	}
	d.HbbTV.URL, d.Station.Controller.Televisions = strings.TrimRight(address.String(), "/"), true
	return nil
}

func (d *daemon) televisions(s *station.Station) *join.Televisions {
	if d.HbbTV.URL == "" {
		return nil
	}
	return &join.Televisions{URL: d.HbbTV.URL, Tag: s.Controller.Carousel().Config().ComponentTag, Words: d.HbbTV.Words}
}

// hbbtvApplications returns the agent's entry, if sets are taken. It has the lowest priority, and
// inside a multiplex it starts only once [daemon.yieldToBroadcaster] has seen the input's AIT.
func (d *daemon) hbbtvApplications(inserted bool, programs []uint16) []playout.Application {
	if d.HbbTV.URL == "" {
		return nil
	}
	app := carousel.Application{
		OrgID: hbbtvOrgID, ID: hbbtvID, Name: wire.AgentName, Priority: new(uint8(0)),
		URL: d.HbbTV.URL + join.TelevisionPath, Entry: join.TelevisionEntry,
	}
	if inserted {
		app.Control = tsmux.ControlKill
	}
	return []playout.Application{{Application: app, Programs: programs, Profile: carousel.HbbTV}}
}

// yieldToBroadcaster signals KILL for the agent while the input has an AUTOSTART application, and AUTOSTART
// otherwise. A low priority is not enough: a set that runs the agent would not start one that comes later.
func (d *daemon) yieldToBroadcaster(ctx context.Context, engine *playout.Engine) {
	if d.HbbTV.URL == "" || d.From == "" {
		return
	}
	ticker := time.NewTicker(yieldCheckEvery)
	defer ticker.Stop()
	for signalled := tsmux.Control(0); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		status := engine.Status()
		control, rival := tsmux.ControlAutostart, broadcastersAutostart(status)
		if rival != nil {
			control = tsmux.ControlKill
		}
		if !status.OnAir || control == signalled {
			continue
		}
		signalled = control
		switch err := engine.SetControl(hbbtvOrgID, hbbtvID, control); {
		case err != nil:
			d.Station.Log.Warn().Err(err).Msg("the agent's entry in the HbbTV AIT stays as it is")
		case rival != nil:
			d.Station.Log.Warn().Msgf("televisions start the broadcaster's application %q, and not the agent. To bring the agent along, add this to its page: "+
				`<script src="%s%soddci.js"></script>`, rival.Name, d.HbbTV.URL, join.TelevisionPath)
		}
	}
}

func broadcastersAutostart(status playout.Status) *playout.ApplicationStatus {
	for _, program := range status.Programs {
		for _, app := range program.Applications {
			if app.FromInput && app.Type == tsmux.AppTypeHbbTV && app.Control == tsmux.ControlAutostart.String() {
				return &app
			}
		}
	}
	return nil
}
