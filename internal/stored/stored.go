// Package stored decodes the JSON that stations and boxes keep. Every such
// value has a "format" key, which rises when an older release would misread it.
package stored

import (
	"encoding/json"
	"errors"
	"fmt"
)

// ErrNewer marks a value that a later release wrote. It is not damaged, so it must not be replaced.
var ErrNewer = errors.New("upgrade oddci and pna")

// Decode reads a value whose format is at most newest.
func Decode[T any](text []byte, newest int) (value T, err error) {
	var header struct{ Format int }
	if err := json.Unmarshal(text, &header); err != nil {
		return value, err
	}
	if header.Format > newest {
		return value, fmt.Errorf("it has format %d, and this version reads up to %d: %w", header.Format, newest, ErrNewer)
	}
	err = json.Unmarshal(text, &value)
	return value, err
}
