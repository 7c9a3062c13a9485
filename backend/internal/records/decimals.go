package records

import (
	"cmp"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

const (
	decimalPattern = `([-+]?(?:\d{1,30}(?:\.\d{1,30})?|\.\d{1,30})(?:[eE][-+]?\d{1,2})?)`
	maxDigits      = 18 // so that the difference of two numbers fits in an int64
)

var (
	decimalRange = regexp.MustCompile(`^ *` + decimalPattern + ` *\.\. *` + decimalPattern + `(?: *: *` + decimalPattern + `)? *$`)
	rangeStart   = regexp.MustCompile(`^ *` + decimalPattern + ` *\.\.`)
)

// Decimals is evenly spaced numbers in fixed point, so that no step adds a rounding error.
type Decimals struct {
	First, Step int64 // in units of the last place
	Places, Len int64
}

// LooksLikeRange reports whether a text is meant as a range, be it a valid one or not.
func LooksLikeRange(text string) bool { return rangeStart.MatchString(text) }

// ParseDecimals reads "A..B" or "A..B:STEP". As in seq, the numbers have as many decimal
// places as A or STEP has, and B is the last only if a step lands on it.
func ParseDecimals(text string) (Decimals, error) {
	parts := decimalRange.FindStringSubmatch(text)
	if parts == nil {
		return Decimals{}, fmt.Errorf("%.80q is not a range: want A..B or A..B:STEP, such as 1..10 or 0.1..1:0.1", text)
	}
	texts := [...]string{parts[1], parts[2], cmp.Or(parts[3], "1")}
	places := max(placesOf(texts[0]), placesOf(texts[2]))
	finest := max(places, placesOf(texts[1]))
	var scaled [len(texts)]int64
	for i, number := range texts {
		value, _ := new(big.Rat).SetString(number) // the pattern has checked it
		whole := value.Mul(value, new(big.Rat).SetInt(powerOfTen(finest))).Num()
		if finest > maxDigits || whole.CmpAbs(powerOfTen(maxDigits)) >= 0 {
			return Decimals{}, fmt.Errorf("the range %.80q needs more than %d digits: list its values, or scale them in the program", text, maxDigits)
		}
		scaled[i] = whole.Int64()
	}
	first, last, step := scaled[0], scaled[1], scaled[2]
	switch {
	case step == 0:
		return Decimals{}, fmt.Errorf("the range %.80q has a step of 0: give another", text)
	case last != first && (last < first) != (step < 0):
		return Decimals{}, fmt.Errorf("the range %.80q steps away from its end: swap its ends, or change the sign of its step", text)
	case parts[3] == "" && finest > 0 && (last-first)%step != 0:
		return Decimals{}, fmt.Errorf("steps of 1 miss the end of the range %.80q: add a step, as in 0.1..1:0.1", text)
	}
	unit := powerOfTen(finest - places).Int64()
	return Decimals{First: first / unit, Step: step / unit, Places: places, Len: (last-first)/step + 1}, nil
}

func powerOfTen(n int64) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(n), nil) }

// placesOf counts the decimal places that a number is written with.
func placesOf(number string) int64 {
	digits, exponent, _ := strings.Cut(strings.ToLower(number), "e")
	_, fraction, _ := strings.Cut(digits, ".")
	shift, _ := strconv.Atoi(exponent) // 0 without one
	return int64(max(len(fraction)-shift, 0))
}

// At returns a number by its index.
func (d Decimals) At(i int64) string {
	n, sign := d.First+i*d.Step, ""
	if n < 0 {
		n, sign = -n, "-"
	}
	digits := fmt.Sprintf("%0*d", int(d.Places)+1, n)
	if d.Places == 0 {
		return sign + digits
	}
	point := len(digits) - int(d.Places)
	return sign + digits[:point] + "." + digits[point:]
}
