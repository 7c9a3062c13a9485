package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rs/zerolog"

	"github.com/oddci/oddci/internal/natsserver"
	"github.com/oddci/oddci/station"
)

// CellConfig is how a cell is served.
type CellConfig struct {
	Dir           string
	NATS          string  // the URLs of outside servers, in place of the embedded one
	Network       Network // without a Listen
	HeartbeatRate float64

	Centre   string // its web address, or its NATS servers' leaf listeners; several with commas
	CentreCA string
	Token    string

	// Listening is called once the centre has answered.
	Listening func(direct []string) error
	Log       zerolog.Logger
}

// InitCell makes the key and the file that a cell's outside servers include.
func InitCell(config CellConfig) error {
	centre, err := config.centre()
	if err != nil {
		return SettingError{err}
	}
	return station.InitCell(station.CellConfig{Dir: config.Dir, Centre: centre})
}

// RunCell serves a cell until ctx ends.
func RunCell(ctx context.Context, config CellConfig) error {
	centre, err := config.centre()
	if err != nil {
		return SettingError{err}
	}
	p, err := config.Network.planDirect(config.NATS)
	if err != nil {
		return SettingError{err}
	}
	return station.RunCell(ctx, station.CellConfig{
		Dir: config.Dir, NATS: config.NATS, Centre: centre, HeartbeatRate: config.HeartbeatRate, Log: config.Log,
		Service: station.Service{Listen: p.natsListen, TLS: p.natsTLS, Addresses: p.addresses},
		Greeted: func(addresses []string, anchor []byte) error {
			if err := checkAgainstAnchor(p, anchor); err != nil {
				return SettingError{err}
			}
			return config.Listening(addresses)
		},
	})
}

// checkAgainstAnchor keeps a cell off the air whose certificate boxes would refuse.
func checkAgainstAnchor(p *plan, anchor []byte) error {
	switch p.anchor = anchor; {
	case len(anchor) > 0 && !strings.HasPrefix(p.addresses(0)[0], "tls://"):
		return errors.New("this station's boxes connect only with TLS: give --tls-cert and --tls-key, or with --nats give --tls-ca")
	case len(anchor) == 0 && p.httpTLS != nil:
		return errors.New("the centre broadcasts no certificate that vouches for --tls-cert: give it --tls-ca")
	}
	if err := checkOwnCertificate(p); err != nil {
		return fmt.Errorf("%w, and the centre's --tls-ca must vouch for it", err)
	}
	return nil
}

func (c CellConfig) centre() (centre natsserver.Centre, err error) {
	centre.Token = c.Token
	if c.CentreCA != "" {
		if _, err := readAnchor(c.CentreCA); err != nil {
			return centre, fmt.Errorf("--centre-ca: %w", err)
		}
		if centre.CAFile, err = filepath.Abs(c.CentreCA); err != nil {
			return centre, err
		}
	}
	for text := range strings.FieldsFuncSeq(c.Centre, func(r rune) bool { return r == ',' || r == ' ' }) {
		address, err := c.leafURL(text)
		if err != nil {
			return centre, fmt.Errorf("--centre: %w", err)
		}
		centre.URLs = append(centre.URLs, address)
	}
	if len(centre.URLs) == 0 {
		return centre, errors.New("--centre is empty: give the station's address, as for --server")
	}
	return centre, nil
}

// leafURL leads a station's web address to the NATS server behind it.
func (c CellConfig) leafURL(text string) (string, error) {
	address, err := url.Parse(text)
	if err != nil || address.Hostname() == "" || address.User != nil || !slices.Contains([]string{"http", "https", "ws", "wss", "nats", "tls"}, address.Scheme) {
		return "", errors.New("want the station's address, https://HOST:PORT, or tls://HOST:PORT of its NATS servers' leaf listener")
	}
	if scheme, web := strings.CutPrefix(address.Scheme, "http"); web {
		address.Host = net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), map[string]string{"": "80", "s": "443"}[scheme]))
		address.Scheme, address.Path = "ws"+scheme, strings.TrimSuffix(address.Path, "/")+webSocketPath
	}
	secure := address.Scheme == "wss" || address.Scheme == "tls" || c.CentreCA != ""
	if !secure && !isLoopback(address.Hostname()) && !c.Network.Insecure {
		return "", fmt.Errorf("%s is not on loopback, so it needs TLS: use https:// or tls://, or give --insecure", text)
	}
	return address.String(), nil
}
