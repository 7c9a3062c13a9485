package station

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/oddci/oddci/internal/keys"
	"github.com/oddci/oddci/internal/wire"
)

// The keys in a state directory. Only the first two are always there.
const (
	TrustFile       = "station.pub"
	keyFile         = "station.key"
	certificateFile = "station.cert" // from a root key
	nextKeyFile     = "next.key"     // becomes station.key once the certificate names it
	nextTrustFile   = "next.pub"
	tokensKeyFile   = "tokens.key" // the first station.key, so that hosts' tokens outlive it
)

func (s *Station) file(name string) string { return filepath.Join(s.config.Dir, name) }

// loadKeys reads the key that signs the broadcast, and its certificate if it has one.
func (s *Station) loadKeys() (err error) {
	if s.keys.Station, err = s.loadStationKey(); err != nil {
		return err
	}
	certificate, signed, err := keys.ReadCertificate(s.file(certificateFile))
	if err == nil {
		err = s.useCertificate(certificate, signed)
	} else if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	if err != nil {
		return err
	}
	s.Trust = keys.Public(s.keys.Station)
	s.keys.Tokens, err = keys.ReadPrivate(s.file(tokensKeyFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// loadStationKey never replaces a lost key unasked: no box would hear the station again.
func (s *Station) loadStationKey() (ed25519.PrivateKey, error) {
	path, trust := s.file(keyFile), s.file(TrustFile)
	if !exists(path) && exists(trust) {
		return nil, fmt.Errorf("%s is missing: restore it, or delete %s to make a key that no box trusts yet", path, trust)
	}
	return keys.LoadOrCreate(path)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

func (s *Station) useCertificate(certificate wire.Certificate, signed []byte) error {
	if !certificate.Station.Equal(keys.Public(s.keys.Station)) {
		if err := s.rotateTo(certificate.Station); err != nil {
			return err
		}
	}
	s.config.Controller.Certificate = signed
	for platform, agent := range s.config.Controller.Agents {
		if certificate.Agents[platform] != agent.Digest {
			s.config.Log.Error().Msgf("the root key has not signed the agent for %s, so boxes that trust it will not take it: give that agent to oddci key certify", platform)
		}
	}
	return nil
}

// rotateTo makes the next key the station's. After a crash at any step, the next start goes on from there.
func (s *Station) rotateTo(certified ed25519.PublicKey) error {
	next, err := keys.ReadPrivate(s.file(nextKeyFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err != nil || !certified.Equal(keys.Public(next)) {
		return fmt.Errorf("%s is for neither %s nor %s: give %s to oddci key certify", s.file(certificateFile), keyFile, nextKeyFile, s.file(TrustFile))
	}
	if !exists(s.file(tokensKeyFile)) {
		if err := keys.WritePrivate(s.file(tokensKeyFile), s.keys.Station); err != nil {
			return err
		}
	}
	if err := os.Rename(s.file(nextKeyFile), s.file(keyFile)); err != nil {
		return err
	}
	_ = os.Remove(s.file(nextTrustFile)) // it is station.pub from now on
	s.keys.Station = next
	s.config.Log.Info().Msgf("%s has replaced %s, and boxes that trust the root key follow from the air", nextKeyFile, keyFile)
	return nil
}
