package statedir

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

const urlFile = "url"

// PublishURL says where this process serves, until Close or the process's end.
func PublishURL(dir, url string) (io.Closer, error) {
	lock := flock.New(filepath.Join(dir, urlFile+".lock"))
	// The URL comes first, so that the lock never vouches for an earlier process's.
	if err := os.WriteFile(filepath.Join(dir, urlFile), []byte(url), 0o600); err != nil {
		return lock, err
	}
	return lock, lock.Lock()
}

// ServesAt reports whether a running process has published this URL. After that
// process has ended, anyone may be listening there.
func ServesAt(dir, url string) bool {
	lock := flock.New(filepath.Join(dir, urlFile+".lock"), flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	published, readErr := os.ReadFile(filepath.Join(dir, urlFile))
	return errors.Join(err, readErr, lock.Close()) == nil && !free && string(published) == url
}
