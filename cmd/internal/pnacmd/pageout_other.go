//go:build !linux

package pnacmd

func pageOutCode() {}
