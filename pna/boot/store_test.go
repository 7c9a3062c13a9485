package boot

import (
	"crypto/ed25519"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/internal/wire"
)

// Whatever is on disk, a shelf that opens is its own station's, and reads back as it is saved.
func FuzzShelf(f *testing.F) {
	dir, station := f.TempDir(), make(ed25519.PublicKey, ed25519.PublicKeySize)
	config, path := Config{Dir: dir, Trust: station}, filepath.Join(dir, ManagerState)
	seed := testenv.Must(openAgentStore(config))
	*seed = agentStore{seed.dir, station, wire.Position{Serial: 9}, box.Digest{1}, box.Digest{2}, box.Digest{3}}
	testenv.Check(f, errors.Join(seed.save(), seed.dir.Close()))
	f.Add(testenv.Must(os.ReadFile(path)))
	f.Add([]byte(`{"format":1,"state":{"station":"AQ==","current":"../x"}}`))
	f.Fuzz(func(t *testing.T, stored []byte) {
		testenv.Check(t, os.WriteFile(path, stored, 0o600))
		opened, err := openAgentStore(config)
		if err != nil {
			return
		}
		testenv.Check(t, opened.dir.Close())
		again := testenv.Must(openAgentStore(config))
		testenv.Check(t, again.dir.Close())
		if again.dir = opened.dir; !reflect.DeepEqual(again, opened) || !station.Equal(again.Station) {
			t.Errorf("%+v reads back as %+v", opened, again)
		}
	})
}
