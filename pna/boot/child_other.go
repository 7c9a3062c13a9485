//go:build !linux

package boot

import (
	"errors"
	"syscall"
)

func childAttributes() (*syscall.SysProcAttr, error) {
	return nil, errors.New("the agent is a Linux program: boot it on Linux")
}
