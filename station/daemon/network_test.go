package daemon

import (
	"cmp"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// certificate is made out to the host "station", and has its key in the same file.
func certificate(t *testing.T, from, until time.Duration) string {
	public, key, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{DNSNames: []string{"station"}, NotBefore: time.Now().Add(from), NotAfter: time.Now().Add(until)}
	der, _ := x509.CreateCertificate(rand.Reader, template, template, public, key)
	keyDER, _ := x509.MarshalPKCS8PrivateKey(key)
	text := append(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}), pem.EncodeToMemory(&pem.Block{Type: certificateBlock, Bytes: der})...)
	path := filepath.Join(t.TempDir(), "both.pem")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// A plan opens no socket, and resolves no name but a listener's.
func TestPlan(t *testing.T) {
	good, expired, early := certificate(t, -time.Hour, time.Hour), certificate(t, -2*time.Hour, -time.Hour), certificate(t, time.Hour, 2*time.Hour)
	public := []string{"station:4222"}
	for name, c := range map[string]struct {
		Network
		outside, onAir, refusal string
	}{
		"loopback":             {onAir: "nats://127.0.0.1:7"},
		"IPv6":                 {Network: Network{NATSListen: "[::1]:0"}, onAir: "nats://[::1]:7"},
		"plain API":            {Network: Network{Listen: ":0"}, refusal: "--listen :0 is not on loopback"},
		"plain NATS":           {Network: Network{NATSListen: "0.0.0.0:0"}, refusal: "--nats-listen 0.0.0.0:0 is not on loopback"},
		"plain advertised":     {Network: Network{Advertise: public}, refusal: "needs TLS"},
		"plain outside":        {outside: "127.0.0.1:1,station:1", refusal: "nats://station:1 is not on loopback"},
		"plain for browsers":   {Network: Network{NATSWebSocket: "ws://station:1"}, outside: "127.0.0.1:1", refusal: "needs TLS"},
		"insecure":             {Network: Network{Listen: ":0", NATSListen: ":0", Advertise: public, Insecure: true}, onAir: "nats://station:4222"},
		"nowhere to connect":   {Network: Network{NATSListen: ":0", Insecure: true}, refusal: "--advertise"},
		"no port":              {Network: Network{Listen: "127.0.0.1"}, refusal: "want HOST:PORT"},
		"TLS":                  {Network: Network{Listen: ":0", NATSListen: ":0", Advertise: public, CertFile: good}, onAir: "tls://station:4222"},
		"a clock that is slow": {Network: Network{Advertise: public, CertFile: early}, onAir: "tls://station:4222"},
		"expired":              {Network: Network{Advertise: public, CertFile: expired}, refusal: "expired"},
		"another host":         {Network: Network{CertFile: good}, refusal: "made out to 127.0.0.1"},
		"another authority":    {Network: Network{Advertise: public, CertFile: good, CAFile: early}, refusal: "boxes would refuse"},
		"outside with TLS":     {Network: Network{CAFile: good}, outside: "station:1, nats://station:2", onAir: "tls://station:1 tls://station:2"},
		"a password":           {outside: "tls://ann:secret@station:1", refusal: "leave it out"},
		"a token in a path":    {outside: "tls://station:1/secret?secret", onAir: "tls://station:1"},
	} {
		c.Listen, c.NATSListen, c.KeyFile = cmp.Or(c.Listen, "127.0.0.1:0"), cmp.Or(c.NATSListen, "127.0.0.1:0"), c.CertFile
		p, err := c.plan(c.outside)
		switch {
		case err != nil:
			if c.refusal == "" || !strings.Contains(err.Error(), c.refusal) || strings.Contains(err.Error(), "secret") {
				t.Errorf("%s: %v", name, err)
			}
		case strings.Join(p.addresses(7), " ") != c.onAir || strings.Contains(string(p.anchor), "KEY"):
			t.Errorf("%s: on air are %q and %s", name, p.addresses(7), p.anchor)
		}
	}
}
