package station

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/moby/sys/atomicwriter"

	"github.com/oddci/oddci/internal/keys"
	"github.com/oddci/oddci/internal/natsserver"
	"github.com/oddci/oddci/internal/statedir"
	"github.com/oddci/oddci/internal/uplink"
	"github.com/oddci/oddci/provider/diskspace"
)

// AccountsFile is what stock NATS servers include, in a state directory.
const AccountsFile = "nats-accounts.conf"

const shortestToken = 16

// Tokens are the secrets that an operator hands out.
type Tokens struct {
	Admin string // for the HTTP API
	Enrol string // for boxes
	Fleet string // for emulated audiences
}

// Init makes the key and the tokens that a state directory lacks, and the files
// that follow from the key.
func Init(dir string) error {
	s := &Station{process: process{config: Config{Dir: dir}}, fail: func(error) {}}
	defer s.Close()
	err := s.claim()
	if err == nil {
		err = s.loadKeys()
	}
	if err == nil {
		_, err = prepareFiles(dir, s.keys)
	}
	return err
}

// claim locks the state directory, and makes an empty scratch directory in it.
func (s *Station) claim() error {
	if s.config.Service != nil {
		s.Disk = diskspace.New(s.config.Dir, s.config.NATS == "")
		s.Disk.ReleaseIfFull()
	}
	dir, err := statedir.Claim(s.config.Dir)
	if err != nil {
		return err
	}
	s.onClose(func() { _ = dir.Close() })
	s.scratch = dir.Scratch
	return nil
}

func prepareFiles(dir string, k natsserver.Keys) (tokens Tokens, err error) {
	for name, token := range map[string]*string{"admin": &tokens.Admin, "enrol": &tokens.Enrol, "fleet": &tokens.Fleet} {
		if *token, err = loadToken(filepath.Join(dir, name+".token"), name); err != nil {
			return tokens, err
		}
	}
	if tokens.Admin == tokens.Enrol || tokens.Enrol == tokens.Fleet || tokens.Fleet == tokens.Admin {
		return tokens, fmt.Errorf("two of the tokens in %s are the same: delete one, and a new one is made", dir)
	}
	return tokens, errors.Join(
		keys.WritePublic(filepath.Join(dir, TrustFile), keys.Public(k.Station)),
		atomicwriter.WriteFile(filepath.Join(dir, AccountsFile), []byte(k.Accounts()), 0o644))
}

func loadToken(path, kind string) (string, error) {
	token, err := uplink.ReadToken(path)
	if errors.Is(err, fs.ErrNotExist) {
		token = "oddci_" + kind + "_" + rand.Text()
		return token, atomicwriter.WriteFile(path, []byte(token+"\n"), 0o600)
	}
	if _, unreadable := errors.AsType[*fs.PathError](err); !unreadable && len(token) < shortestToken {
		err = fmt.Errorf("%s should hold one token of at least %d characters: delete it, and a new one is made", path, shortestToken)
	}
	return token, err
}
