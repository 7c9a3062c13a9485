package boxlist

import (
	"fmt"
	"slices"
	"strings"

	"github.com/oddci/oddci/backend/deepg"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/pna/dve"
)

// Attributes returns what each of the boxes offers. Native ones confine tasks as this machine does.
func Attributes(boxes []Box) []*box.Attributes {
	all := make([]*box.Attributes, len(boxes))
	for i, b := range boxes {
		all[i] = b.Attributes
		all[i].OwnRoot = all[i].Native && dve.OwnRootSupport()
	}
	return all
}

// Reports tells whether any of the boxes has the named attribute.
func Reports(boxes []Box, name string) bool {
	return slices.ContainsFunc(boxes, func(b Box) bool {
		_, ok := b.Attributes.Numbers[name]
		return ok || name == box.Arch && b.Attributes.Arch != ""
	})
}

// Index returns a DEEPG index of the boxes by name, and its scale: the given
// units, and fitted ones for the other attributes.
func Index(boxes []Box, units box.Scale, primary string) (*deepg.Index[string], box.Scale, error) {
	for name := range units {
		if name == box.Arch || !Reports(boxes, name) {
			return nil, nil, fmt.Errorf("%q has a unit, but no box reports such a number: check the name", name)
		}
	}
	scale := deepg.FitScale(units, slices.Values(Attributes(boxes)))
	index, err := deepg.NewIndex[string](scale, strings.ToLower(primary))
	if err != nil {
		return nil, nil, err
	}
	for _, b := range boxes {
		index.Set(b.Name, b.Attributes)
	}
	return index, scale, nil
}
