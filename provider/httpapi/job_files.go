package httpapi

import (
	"cmp"
	"errors"

	"github.com/oddci/oddci/backend/jobfile"
	"github.com/oddci/oddci/provider"
)

// readJobFile parses a job file for a caller that has no parser, such as the console. It stores nothing.
func readJobFile(c *call) error {
	content, err := c.body(maxSpec)
	if err != nil {
		return err
	}
	outline, err := jobfile.ParseOutline(content, cmp.Or(c.r.URL.Query().Get("name"), "job.yaml"))
	if err != nil && !errors.Is(err, provider.ErrTooLarge) {
		return invalid("%w", err)
	}
	return c.answer(outline, err)
}
