package tsmux

import (
	"bytes"
	"slices"
)

// versioner assigns the version of a rewritten table. It is new for every change, and
// never equals the input's, so that receivers also notice when the inserter is bypassed.
type versioner struct {
	last    []Section
	version uint8
	skip    uint8 // versions that earlier runs have used
}

func (v *versioner) encode(input uint8, encode func(version uint8) ([]Section, error)) ([]Section, error) {
	if v.last == nil {
		v.version = (input + v.skip%31) % 32
	}
	sections, err := encode(v.version)
	if err != nil || v.version != input && slices.EqualFunc(sections, v.last, func(a, b Section) bool { return bytes.Equal(a, b) }) {
		return sections, err
	}
	v.version = (v.version + 1) % 32
	if v.version == input {
		v.version = (v.version + 1) % 32
	}
	v.last, err = encode(v.version)
	return v.last, err
}
