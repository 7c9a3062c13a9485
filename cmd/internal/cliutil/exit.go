// Package cliutil holds what every command shares: exit codes, results and logs.
package cliutil

import (
	"errors"
	"fmt"
)

// The exit codes other than 0.
const (
	ExitFailed  = 1
	ExitUsage   = 2
	ExitPartial = 3
)

type exitError struct {
	error
	code int
}

func (e exitError) Unwrap() error { return e.error }

// Usagef reports bad flags or unusable input. Name the cause and the fix.
func Usagef(format string, args ...any) error {
	return exitError{fmt.Errorf(format, args...), ExitUsage}
}

// Partialf reports work that is only partly done.
func Partialf(format string, args ...any) error {
	return exitError{fmt.Errorf(format, args...), ExitPartial}
}

// ExitCode returns the status with which a command that returned err exits.
func ExitCode(err error) int {
	if err == nil {
		return 0
	}
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.code
	}
	return ExitFailed
}
