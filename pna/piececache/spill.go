package piececache

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/oddci/oddci/carousel"
)

func (c *Cache) spillDir() string { return filepath.Join(c.config.Dir, "partial") }

// NewSpill returns the place for one receiver's incomplete pieces. They take the room that is reserved for them.
func (c *Cache) NewSpill() carousel.Spill {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.spills++
	return spill{c.spillDir(), c.spills}
}

type spill struct {
	dir      string
	receiver int
}

func (s spill) path(file uint64) string {
	return filepath.Join(s.dir, fmt.Sprintf("%d-%d", s.receiver, file))
}

func (s spill) Append(file uint64, data []byte) error {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	out, err := os.OpenFile(s.path(file), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = out.Write(data)
	return errors.Join(err, out.Close())
}

func (s spill) Read(file uint64) ([]byte, error) { return os.ReadFile(s.path(file)) }

func (s spill) Remove(file uint64) { _ = os.Remove(s.path(file)) } // or else at the next start
