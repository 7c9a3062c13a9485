package pna

import (
	"crypto/ed25519"
	"os"
	"path/filepath"
	"testing"

	"github.com/oddci/oddci/internal/testenv"
)

// Whatever is on disk, a box either refuses to start or counts its boots, for its own station.
func FuzzState(f *testing.F) {
	config := Config{Dir: f.TempDir(), Trust: make(ed25519.PublicKey, ed25519.PublicKeySize)}
	path := filepath.Join(config.Dir, stateFile)
	testenv.Check(f, state{Boot: 3, Station: config.Trust, Serial: 9}.save(config.Dir))
	f.Add(testenv.Must(os.ReadFile(path)))
	f.Add([]byte(`{"format":1,"state":{"boot":1,"station":"AQ==","serial":9}}`))
	f.Add([]byte(`{"format":2}`))
	f.Fuzz(func(t *testing.T, stored []byte) {
		testenv.Check(t, os.WriteFile(path, stored, 0o600))
		first, err := bootState(config)
		if err != nil {
			return
		}
		if next, err := bootState(config); err != nil || next.Boot != first.Boot+1 || next.Serial != first.Serial || !config.Trust.Equal(next.Station) {
			t.Errorf("after %+v it boots with %+v, %v", first, next, err)
		}
	})
}
