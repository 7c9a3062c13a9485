package daemon

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/url"

	"github.com/oddci/oddci/internal/textfile"
	"github.com/oddci/oddci/internal/uplink"
)

const (
	certificateBlock = "CERTIFICATE"
	// The control file carries the anchor twice a second.
	maxAnchor = 4 << 10
)

func (n Network) loadTLS(p *plan, outside bool) (err error) {
	if n.CAFile != "" {
		if p.anchor, err = readAnchor(n.CAFile); err != nil {
			return fmt.Errorf("--tls-ca: %w", err)
		}
	}
	if n.CertFile != "" {
		pair, err := readKeyPair(n.CertFile, n.KeyFile)
		if err != nil {
			return fmt.Errorf("--tls-cert and --tls-key: %w: give a PEM certificate chain and its key", err)
		}
		p.httpTLS = &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}
	}
	switch {
	case outside && p.anchor != nil:
		p.natsTLS = &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS13}
		p.natsTLS.RootCAs.AppendCertsFromPEM(p.anchor)
	case outside:
	case p.httpTLS != nil:
		p.natsTLS = p.httpTLS.Clone()
		if chain := p.httpTLS.Certificates[0].Certificate; p.anchor == nil {
			p.anchor = pem.EncodeToMemory(&pem.Block{Type: certificateBlock, Bytes: chain[len(chain)-1]})
		}
	case p.anchor != nil:
		return errors.New("--tls-ca vouches for a certificate: give that with --tls-cert and --tls-key, or use --nats")
	}
	return nil
}

func readKeyPair(certFile, keyFile string) (tls.Certificate, error) {
	chain, chainErr := textfile.ReadFile(certFile)
	key, keyErr := textfile.ReadFile(keyFile)
	if err := cmp.Or(chainErr, keyErr); err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair(chain, key)
}

// readAnchor keeps only the certificates of a file, which may also hold a key.
func readAnchor(path string) (anchor []byte, err error) {
	text, err := textfile.ReadFile(path)
	if err != nil {
		return nil, err
	}
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if _, err := x509.ParseCertificate(block.Bytes); err == nil {
			anchor = append(anchor, pem.EncodeToMemory(&pem.Block{Type: certificateBlock, Bytes: block.Bytes})...)
		}
	}
	if len(anchor) == 0 {
		return nil, fmt.Errorf("%s holds no certificate that starts with -----BEGIN %s-----", path, certificateBlock)
	} else if len(anchor) > maxAnchor {
		return nil, fmt.Errorf("%s holds %d bytes of certificates, and %d fit on air: keep only the one that vouches for NATS", path, len(anchor), maxAnchor)
	}
	return anchor, nil
}

// checkOwnCertificate does what every box will do, so that the operator hears of a mismatch first.
func checkOwnCertificate(p *plan) error {
	if p.natsTLS == nil || len(p.natsTLS.Certificates) == 0 {
		return nil
	}
	var state tls.ConnectionState
	for _, der := range p.natsTLS.Certificates[0].Certificate {
		certificate, err := x509.ParseCertificate(der)
		if err != nil {
			return fmt.Errorf("--tls-cert: %w", err)
		}
		state.PeerCertificates = append(state.PeerCertificates, certificate)
	}
	for _, address := range p.addresses(p.natsListen.Port()) {
		pinned, err := uplink.Pin(p.anchor, []string{address})
		if err == nil {
			err = pinned.VerifyConnection(state)
		}
		if parsed, _ := url.Parse(address); err != nil {
			return fmt.Errorf("boxes would refuse --tls-cert: %w: it must be current and made out to %s, or --advertise must name its host", err, parsed.Hostname())
		}
	}
	return nil
}
