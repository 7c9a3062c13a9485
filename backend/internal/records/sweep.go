package records

import (
	"bytes"
	"crypto/sha256"
	"encoding/csv"
	"fmt"
	"slices"
	"strings"

	"github.com/oddci/oddci/box"
)

// Axis is one parameter of a sweep: a list of values, or else a range.
type Axis struct {
	Name   string
	Values []string
	Range  Decimals
}

// Len returns the number of values.
func (a Axis) Len() int64 {
	if a.Values != nil {
		return int64(len(a.Values))
	}
	return a.Range.Len
}

func (a Axis) at(i int64) string {
	if a.Values != nil {
		return a.Values[i]
	}
	return a.Range.At(i)
}

// sweep is the cross product of its axes, the last varying fastest. A record is one point,
// as a CSV table of one row. It is computed and never stored, so it has no offset.
type sweep struct {
	axes  []Axis
	names []string
}

// Sweep makes a record of each combination of the axes' values.
func Sweep(axes []Axis) *Input {
	s, hash, points := &sweep{axes: axes}, sha256.New(), int64(1)
	for _, axis := range axes {
		fmt.Fprintf(hash, "axis %q %q %v", axis.Name, axis.Values, axis.Range)
		s.names = append(s.names, axis.Name)
		points *= axis.Len()
	}
	return &Input{Len: points, Digest: box.Digest(hash.Sum(nil)), sweep: s, parts: []part{{unit: "point", table: &heading{columns: s.names}}}}
}

func (s *sweep) values(point int64) []string {
	values := make([]string, len(s.axes))
	for i, axis := range slices.Backward(s.axes) {
		values[i], point = axis.at(point%axis.Len()), point/axis.Len()
	}
	return values
}

func (s *sweep) text(point int64) []byte {
	var text bytes.Buffer
	_ = csv.NewWriter(&text).WriteAll([][]string{s.names, s.values(point)}) // a buffer takes every write
	return text.Bytes()
}

func (s *sweep) describe(point int64) string {
	values := s.values(point)
	for i, value := range values {
		values[i] = fmt.Sprintf("%s=%.40s", s.names[i], value)
	}
	return fmt.Sprintf("point %d with %s", point+1, strings.Join(values, " "))
}
