// Package technical marks the parts of an error that are for users of the command line
// and the API, such as digests and advice about flags, so that a form can leave them out.
//
//	fmt.Errorf("the program%w is damaged", technical.Only(" "+digest))
package technical

import "strings"

// part is a piece of a message. It is an error only so that %w can wrap it.
type part struct{ text, plain string }

func (p part) Error() string { return p.text }

// Only marks text that a form leaves out.
func Only(text string) error { return part{text: text} }

// Or marks text in whose place a form shows plain.
func Or(text, plain string) error { return part{text, plain} }

// Quoting returns err with the marks of another error, whose message it has copied and not wrapped.
func Quoting(err, quoted error) error { return quoting{err, partsOf(quoted)} }

type quoting struct {
	error
	parts []part
}

func (q quoting) Unwrap() error { return q.error }

// Omit returns the message of err as a form shows it.
func Omit(err error) string {
	message := err.Error()
	for _, p := range partsOf(err) {
		message = strings.Replace(message, p.text, p.plain, 1)
	}
	return message
}

func partsOf(err error) (parts []part) {
	switch err := err.(type) { //nolint:errorlint // this is the walk that errors.As would make
	case part:
		return []part{err}
	case quoting:
		return append(partsOf(err.error), err.parts...)
	case interface{ Unwrap() error }:
		return partsOf(err.Unwrap())
	case interface{ Unwrap() []error }:
		for _, wrapped := range err.Unwrap() {
			parts = append(parts, partsOf(wrapped)...)
		}
	}
	return parts
}
