//go:build !purego

package tsmux

import "golang.org/x/sys/cpu"

// reflectVectors reflects as many bytes as vector instructions can, and returns their number.
func reflectVectors(dst, src []byte) int {
	const vectorSize = 32
	n := min(len(dst), len(src)) &^ (vectorSize - 1)
	if n == 0 || !cpu.X86.HasAVX2 {
		return 0
	}
	reflectAVX2(&dst[0], &src[0], n)
	return n
}

//go:noescape
func reflectAVX2(dst, src *byte, n int)
