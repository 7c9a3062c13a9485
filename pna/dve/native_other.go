//go:build !linux

package dve

import (
	"context"
	"errors"

	"github.com/oddci/oddci/box"
)

var errNotLinux = errors.New("native images need Linux")

func bestConfinement() (confinement, error) { return confinement{}, errNotLinux }

func (confinement) walls() []string { return nil }

func engineWalls() []string { return nil }

func (p *Pool) installNative(context.Context, *entry, box.Program) error { return errNotLinux }

func (s *slot) prepareNative(installed) (*taskDir, runner, error) { return nil, nil, errNotLinux }

func runLauncher(setup) error { return errNotLinux }

type launcherProcess struct{}

func (*launcherProcess) stop() {}
