package keys

import (
	"encoding/pem"
	"fmt"

	"github.com/moby/sys/atomicwriter"

	"github.com/oddci/oddci/internal/textfile"
	"github.com/oddci/oddci/internal/wire"
)

const certificateType = "ODDCI CERTIFICATE"

// WriteCertificate saves what [wire.Certificate.Sign] returned.
func WriteCertificate(path string, signed []byte) error {
	return atomicwriter.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: certificateType, Bytes: signed}), 0o644)
}

// ReadCertificate returns a saved certificate, and its bytes as they go on air.
func ReadCertificate(path string) (certificate wire.Certificate, signed []byte, err error) {
	text, err := textfile.ReadFile(path)
	if err != nil {
		return certificate, nil, err
	}
	block, _ := pem.Decode(text)
	if block == nil || block.Type != certificateType {
		return certificate, nil, fmt.Errorf("%s is no file that starts with -----BEGIN %s-----: make one with oddci key certify", path, certificateType)
	}
	certificate, err = wire.ParseCertificate(block.Bytes)
	if err != nil {
		return certificate, nil, fmt.Errorf("%s: %w: make another with oddci key certify", path, err)
	}
	return certificate, block.Bytes, nil
}
