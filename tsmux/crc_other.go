//go:build !amd64 || purego

package tsmux

func reflectVectors(_, _ []byte) int { return 0 }
