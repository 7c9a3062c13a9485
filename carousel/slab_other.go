//go:build !linux

package carousel

func withHugePages(b []byte) []byte { return b }
