package backend

import (
	"fmt"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/technical"
)

// MissingBlob returns the [*SpecError] of a spec that names a blob which the station lacks.
func MissingBlob(digest box.Digest) error {
	problem := technical.Or(fmt.Sprintf("the station has no blob %s: upload it first", digest),
		"the station no longer has one of the files: choose it again")
	return technical.Quoting(&SpecError{Problem: problem.Error()}, problem)
}
