// Package units reads quantities as people type them. Each type is a flag value.
package units

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize"
)

// Beyond this a float64 no longer holds every whole number.
const maxExact = 1 << 53

var octal = regexp.MustCompile(`^[-+]?0[0-9_]`)

var exponents = map[string]string{"k": "e3", "K": "e3", "m": "e6", "M": "e6", "g": "e9", "G": "e9"}

// Count is a whole number or a rate, written as 1000000, 1e6 or 1M.
type Count int64

// Set implements pflag.Value.
func (c *Count) Set(text string) error {
	text = strings.TrimSpace(text)
	for suffix, exponent := range exponents {
		if digits, ok := strings.CutSuffix(text, suffix); ok {
			text = digits + exponent
			break
		}
	}
	number, err := strconv.ParseFloat(text, 64) // a leading zero is not octal
	if whole, wholeErr := strconv.ParseInt(text, 0, 64); err != nil && wholeErr == nil && !octal.MatchString(text) {
		number, err = float64(whole), nil // such as 1_000 or 0x10
	}
	switch {
	case number > maxExact:
		return errors.New("too large: give a smaller number")
	case err != nil || number < 0 || number != math.Trunc(number):
		return errors.New("want a whole number such as 1000, 1e6 or 1.5M")
	}
	*c = Count(number)
	return nil
}

func (c *Count) String() string { return strconv.FormatInt(int64(*c), 10) }

// Type implements pflag.Value.
func (*Count) Type() string { return "N" }

// Bytes is a size, written as 4096, 8e6, 8MB or 64MiB.
type Bytes int64

// Set implements pflag.Value.
func (b *Bytes) Set(text string) error {
	var plain Count
	if plain.Set(text) == nil {
		*b = Bytes(plain)
		return nil
	}
	size, err := humanize.ParseBytes(text)
	if err != nil || size > maxExact {
		return errors.New("want a size such as 4096, 8MB or 64MiB")
	}
	*b = Bytes(size)
	return nil
}

func (b *Bytes) String() string {
	if *b == 0 {
		return "0"
	}
	return humanize.IBytes(uint64(*b))
}

// Type implements pflag.Value.
func (*Bytes) Type() string { return "SIZE" }

// MinBareCapacity is the least [Capacity] that needs no unit. Whoever types a smaller
// number means megabytes or gigabytes.
const MinBareCapacity = 64 << 10

// Capacity is an amount of memory or storage, written as [Bytes] is.
type Capacity int64

// Set implements pflag.Value.
func (c *Capacity) Set(text string) error {
	var size Bytes
	if err := size.Set(text); err != nil {
		return errors.New("want a size such as 8MB or 64MiB")
	}
	text = strings.TrimSpace(text)
	if last := text[len(text)-1]; !unicode.IsLetter(rune(last)) && size < MinBareCapacity && strings.Trim(text, "0") != "" {
		return fmt.Errorf("%s has no unit: write %[1]sMiB, or %[1]sB if you mean bytes", text)
	}
	*c = Capacity(size)
	return nil
}

func (c *Capacity) String() string { return (*Bytes)(c).String() }

// Type implements pflag.Value.
func (*Capacity) Type() string { return "SIZE" }

// Share is a fraction from 0 to 1, written as 0.35 or 35%.
type Share float64

// Set implements pflag.Value.
func (s *Share) Set(text string) error {
	digits, percent := strings.CutSuffix(strings.TrimSpace(text), "%")
	share, err := strconv.ParseFloat(digits, 64)
	if percent {
		share /= 100
	}
	if err != nil || math.IsNaN(share) || share < 0 || share > 1 {
		return errors.New("want a share from 0 to 1, such as 0.05 or 5%")
	}
	*s = Share(share)
	return nil
}

func (s *Share) String() string { return fmt.Sprint(float64(*s)) }

// Type implements pflag.Value.
func (*Share) Type() string { return "SHARE" }
