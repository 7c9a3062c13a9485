package box

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// Operator compares an attribute with a condition's value.
type Operator string

// The operators. Arch takes only Equal and NotEqual.
const (
	AtLeast  Operator = ">="
	AtMost   Operator = "<="
	Above    Operator = ">"
	Below    Operator = "<"
	Equal    Operator = "="
	NotEqual Operator = "!="
)

// Arch names the one attribute that is text.
const Arch = "arch"

// Condition is one comparison, such as mem>=512.
type Condition struct {
	Name     string
	Operator Operator
	Number   float64
	Text     string // the value when Name is Arch
}

// Requirements are conditions that a box must all meet.
type Requirements []Condition

const maxConditions = 32

var conditionForm = regexp.MustCompile(`^([a-z][a-z0-9_-]{0,31})\s*(>=|<=|!=|==|=|>|<)\s*([a-z0-9_.+-]{1,32})$`)

// ParseRequirements reads an expression such as "mem>=512,cpu>=1000,arch=arm64".
// Letter case, spaces and empty terms make no difference.
func ParseRequirements(expression string) (Requirements, error) {
	var all Requirements
	for term := range strings.SplitSeq(strings.ToLower(expression), ",") {
		term = strings.TrimSpace(term)
		if term == "" {
			continue
		}
		if len(all) == maxConditions {
			return nil, fmt.Errorf("more than %d requirements: drop some", maxConditions)
		}
		condition, err := parseCondition(term)
		if err != nil {
			return nil, fmt.Errorf("requirement %.80q: %w", term, err)
		}
		all = append(all, condition)
	}
	return all, nil
}

func parseCondition(term string) (Condition, error) {
	parts := conditionForm.FindStringSubmatch(term)
	if parts == nil {
		return Condition{}, fmt.Errorf("want a comparison like %s, in quotes so that the shell leaves > and < alone", "'mem>=512,arch=arm64'")
	}
	c := Condition{Name: parts[1], Operator: Operator(strings.Replace(parts[2], "==", "=", 1))}
	if c.Name == Arch {
		if c.Operator != Equal && c.Operator != NotEqual {
			return c, fmt.Errorf("%s is a name, so compare it with = or !=", Arch)
		}
		c.Text = parts[3]
		return c, nil
	}
	number, err := strconv.ParseFloat(parts[3], 64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		return c, fmt.Errorf("%s is not a plain number (cpu is in MHz, mem in MiB, bandwidth in kbit/s)", parts[3])
	}
	c.Number = number
	return c, nil
}

// MetBy reports whether a box with these attributes meets every condition.
func (r Requirements) MetBy(a *Attributes) bool {
	for _, c := range r {
		if !c.MetBy(a) {
			return false
		}
	}
	return true
}

// MetBy reports whether the condition holds. It never holds for a number that
// the box does not report.
func (c Condition) MetBy(a *Attributes) bool {
	if c.Name == Arch {
		return (a.Arch == c.Text) == (c.Operator == Equal)
	}
	value, reported := a.Numbers[c.Name]
	return reported && c.Operator.holds(cmp.Compare(value, c.Number))
}

func (o Operator) holds(order int) bool {
	switch o {
	case AtLeast:
		return order >= 0
	case AtMost:
		return order <= 0
	case Above:
		return order > 0
	case Below:
		return order < 0
	case NotEqual:
		return order != 0
	default:
		return order == 0
	}
}

func (c Condition) String() string {
	return c.Name + string(c.Operator) + cmp.Or(c.Text, strconv.FormatFloat(c.Number, 'g', -1, 64))
}

// String returns the expression that [ParseRequirements] reads.
func (r Requirements) String() string {
	terms := make([]string, len(r))
	for i, c := range r {
		terms[i] = c.String()
	}
	return strings.Join(terms, ",")
}

// MarshalText implements [encoding.TextMarshaler].
func (r Requirements) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (r *Requirements) UnmarshalText(text []byte) (err error) {
	*r, err = ParseRequirements(string(text))
	return err
}
