//go:build linux

package e2e

import (
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/internal/uplink"
	"github.com/oddci/oddci/internal/wire"
)

// visit connects once, as a box with a new key.
func visit(config uplink.Config, extra ...nats.Option) (*nats.Conn, box.ID, error) {
	public, key, _ := ed25519.GenerateKey(nil)
	config.Key = key
	conn, err := uplink.Connect(config, extra...)
	return conn, box.KeyID(public), err
}

// checkWebSocket reaches NATS through the station's HTTP port, as a page does.
func checkWebSocket(s *station, extra ...nats.Option) {
	s.t.Helper()
	config := uplink.Config{Token: s.token("enrol"), Addresses: []string{strings.Replace(s.URL, "http", "ws", 1)}}
	conn, _, err := visit(config, append(extra, nats.ProxyPath("/nats"))...)
	testenv.Check(s.t, err)
	defer conn.Close()
	testenv.Check(s.t, conn.Flush())
}

func trusting(cert string) (*http.Client, *tls.Config) {
	trust := &tls.Config{RootCAs: x509.NewCertPool()}
	trust.RootCAs.AppendCertsFromPEM(testenv.Must(os.ReadFile(cert)))
	return &http.Client{Transport: &http.Transport{TLSClientConfig: trust}}, trust
}

func TestAStationOverTLS(t *testing.T) {
	t.Parallel()
	cert, air, recording := certificate(t), newTransmitter(t), filepath.Join(t.TempDir(), "air.ts")
	s := newStation(t, "-v", "--tls-cert", cert, "--tls-key", cert, "--tls-ca", cert, "--to", air.address(), "--to", recording)
	var trust *tls.Config
	s.http, trust = trusting(cert)
	s.cert = cert
	only := s.start().box("pna", air.tuner(), "-v")
	s.finish(s.submit(s.provision(1), 10))
	checkWebSocket(s, nats.Secure(trust))

	control := air.heard(s)[0]
	if !strings.HasPrefix(s.URL, "https://") || !strings.HasPrefix(control.Addresses[0], "tls://") || strings.Contains(string(control.Anchor), "KEY") {
		t.Errorf("the API is at %s, and on air are %v with the anchor\n%s", s.URL, control.Addresses, control.Anchor)
	}
	config := uplink.Config{Token: s.token("enrol"), Addresses: control.Addresses, Anchor: testenv.Must(os.ReadFile(certificate(t)))}
	if _, _, err := visit(config); !errors.Is(err, nats.ErrTLS) {
		t.Errorf("with another anchor: %v", err)
	}
	config.Token, config.Anchor = s.token("admin"), control.Anchor
	if _, _, err := visit(config); !errors.Is(err, nats.ErrAuthorization) {
		t.Errorf("with the admin token: %v", err)
	}
	if status := s.stop(); status != 0 {
		t.Errorf("exit status %d after SIGTERM", status)
	}
	public := s.log.String() + s.out.String() + only.log.String() + string(testenv.Must(os.ReadFile(recording)))
	for _, kind := range []string{"admin", "enrol", "fleet"} {
		if strings.Contains(public, s.token(kind)) {
			t.Errorf("the %s token is in a log or on air", kind)
		}
	}
}

func TestMisbehavingBoxesCostOnlyThemselves(t *testing.T) {
	t.Parallel()
	air := newTransmitter(t)
	s := newStation(t, "--to", air.address()).start()
	honest := s.box("pna", air.tuner())
	job := s.submit(s.provision(1), 1000)
	for _, flood := range []struct {
		topic   wire.Topic
		message []byte
	}{
		{wire.Beats, []byte("not a heartbeat")},
		{wire.Beats, (&wire.Heartbeat{Boot: 1, Attributes: wire.AppendAttributes(nil, &box.Attributes{Arch: "arm"})}).Append(nil)},
		{wire.Results, make([]byte, wire.MaxPiece)},
		{wire.Results, wire.Result{LeaseID: 1, Size: 1, Checksum: wire.OutputChecksum([]byte("x")), Data: []byte("x")}.Append(nil)},
	} {
		conn, id, err := visit(uplink.Config{Token: s.token("enrol"), Addresses: s.NATS})
		testenv.Check(t, err)
		eventually(t, "the flooder is disconnected", func() bool {
			for sent := 0; sent < 100_000; sent += 100 + len(flood.message)/100 {
				_ = conn.Publish(flood.topic.Subject(id), flood.message)
			}
			return conn.IsClosed()
		})
	}
	s.finish(job)
	s.awaitAudience(1)
	if honest.stayed(); honest.said("station: connected") != 1 {
		t.Error("the honest box lost its connection")
	}

	testenv.Check(t, s.api().Ban(t.Context(), honest.id()))
	s.awaitAudience(0)
	s.kill()
	s.start().await("it is banned")
	testenv.Check(t, s.api().Unban(t.Context(), honest.id()))
	s.awaitAudience(1)
}
