package uplink

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"time"
)

// Pin returns a TLS configuration that accepts only a certificate which the PEM
// certificates of anchor vouch for, made out to the host of one of the addresses.
func Pin(anchor []byte, addresses []string) (*tls.Config, error) {
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(anchor) {
		return nil, errors.New("the trust anchor holds no PEM certificate")
	}
	return &tls.Config{
		MinVersion:         tls.VersionTLS13,
		InsecureSkipVerify: true, // the standard check would trust the box's clock
		VerifyConnection: func(state tls.ConnectionState) error {
			return verify(state.PeerCertificates, roots, addresses)
		},
	}, nil
}

func verify(chain []*x509.Certificate, roots *x509.CertPool, addresses []string) error {
	options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool(), CurrentTime: time.Now()}
	for _, certificate := range chain {
		options.Intermediates.AddCert(certificate)
		if certificate.NotBefore.After(options.CurrentTime) { // many boxes wake up in 1970
			options.CurrentTime = certificate.NotBefore
		}
	}
	if _, err := chain[0].Verify(options); err != nil {
		return err
	}
	for _, address := range addresses {
		if parsed, err := url.Parse(address); err == nil && chain[0].VerifyHostname(parsed.Hostname()) == nil {
			return nil
		}
	}
	return fmt.Errorf("the station's certificate is made out to none of %q", addresses)
}
