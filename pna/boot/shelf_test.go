package boot

import (
	"crypto/ed25519"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/testenv"
)

// Whatever is on disk, a shelf that opens is its own station's, and reads back as it is saved.
func FuzzShelf(f *testing.F) {
	dir, station := f.TempDir(), make(ed25519.PublicKey, ed25519.PublicKeySize)
	path := filepath.Join(dir, shelfFile)
	testenv.Check(f, (&shelf{dir, station, 9, box.Digest{1}, box.Digest{2}, box.Digest{3}}).save())
	f.Add(testenv.Must(os.ReadFile(path)))
	f.Add([]byte(`{"format":1,"state":{"station":"AQ==","current":"../x"}}`))
	f.Fuzz(func(t *testing.T, stored []byte) {
		testenv.Check(t, os.WriteFile(path, stored, 0o600))
		opened, err := openShelf(dir, station)
		if err != nil {
			return
		}
		testenv.Check(t, opened.save())
		if again, err := openShelf(dir, station); err != nil || !reflect.DeepEqual(again, opened) || !station.Equal(again.Station) {
			t.Errorf("%+v reads back as %+v, %v", opened, again, err)
		}
	})
}
