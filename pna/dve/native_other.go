//go:build !linux

package dve

import (
	"context"
	"errors"

	"github.com/oddci/oddci/box"
)

// NativeSupport returns nil if this machine can confine native images, and
// otherwise why it cannot.
func NativeSupport() error { return errors.New("native images need Linux") }

func (s *slot) runNative(context.Context, installed, box.Task) (box.Outcome, error) {
	return box.Outcome{}, NativeSupport()
}

func writeExecutable(string, []byte) error { return NativeSupport() }

func becomeGuest(setup) error { return NativeSupport() }
