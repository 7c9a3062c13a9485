package protein

import "strings"

const alphabet = "ABCDEFGHIKLMNPQRSTVWXYZ"

// blosum62 is the symmetric matrix of Henikoff and Henikoff (1992), up to its
// diagonal, in the order of the alphabet.
var blosum62 = [len(alphabet)][len(alphabet)]int8{
	{4},                                   // A
	{-2, 4},                               // B
	{0, -3, 9},                            // C
	{-2, 4, -3, 6},                        // D
	{-1, 1, -4, 2, 5},                     // E
	{-2, -3, -2, -3, -3, 6},               // F
	{0, -1, -3, -1, -2, -3, 6},            // G
	{-2, 0, -3, -1, 0, -1, -2, 8},         // H
	{-1, -3, -1, -3, -3, 0, -4, -3, 4},    // I
	{-1, 0, -3, -1, 1, -3, -2, -1, -3, 5}, // K
	{-1, -4, -1, -4, -3, 0, -4, -3, 2, -2, 4},                                            // L
	{-1, -3, -1, -3, -2, 0, -3, -2, 1, -1, 2, 5},                                         // M
	{-2, 3, -3, 1, 0, -3, 0, 1, -3, 0, -3, -2, 6},                                        // N
	{-1, -2, -3, -1, -1, -4, -2, -2, -3, -1, -3, -2, -2, 7},                              // P
	{-1, 0, -3, 0, 2, -3, -2, 0, -3, 1, -2, 0, 0, -1, 5},                                 // Q
	{-1, -1, -3, -2, 0, -3, -2, 0, -3, 2, -2, -1, 0, -2, 1, 5},                           // R
	{1, 0, -1, 0, 0, -2, 0, -1, -2, 0, -2, -1, 1, -1, 0, -1, 4},                          // S
	{0, -1, -1, -1, -1, -2, -2, -2, -1, -1, -1, -1, 0, -1, -1, -1, 1, 5},                 // T
	{0, -3, -1, -3, -2, -1, -3, -3, 3, -2, 1, 1, -3, -2, -2, -3, -2, 0, 4},               // V
	{-3, -4, -2, -4, -3, 1, -2, -2, -3, -3, -2, -1, -4, -4, -2, -3, -3, -2, -3, 11},      // W
	{0, -1, -2, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -2, -1, -1, 0, 0, -1, -2, -1},    // X
	{-2, -3, -2, -3, -2, 3, -3, 2, -1, -2, -1, -1, -2, -3, -1, -2, -2, -2, -1, 2, -1, 7}, // Y
	{-1, 1, -3, 1, 4, -3, -2, 0, -3, 1, -3, -1, 0, -1, 3, 0, 0, -1, -2, -3, -1, -2, 4},   // Z
}

// index returns a residue's place in the alphabet. Rare ones count as X, unknown.
func index(residue byte) int {
	if i := strings.IndexByte(alphabet, residue); i >= 0 {
		return i
	}
	return strings.IndexByte(alphabet, 'X')
}

func similarity(a, b byte) int {
	i, j := index(a), index(b)
	return int(blosum62[max(i, j)][min(i, j)])
}
