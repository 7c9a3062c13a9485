package carousel

import (
	"fmt"
	"path"
	"strings"
)

// Filter says which of a directory's entries stay off air. The zero value leaves out hidden ones.
type Filter struct {
	// Hidden keeps the names that begin with a dot, such as .env and .git.
	Hidden bool
	// Exclude has patterns of [path.Match]. One without a slash matches a name at any depth, and
	// any other a path from the root. A directory that matches is left out whole.
	Exclude []string
}

// Validate reports a malformed pattern.
func (f Filter) Validate() error {
	for _, pattern := range f.Exclude {
		if _, err := path.Match(pattern, ""); err != nil || pattern == "" {
			return fmt.Errorf("%q is not a pattern such as *.map or drafts/*", pattern)
		}
	}
	return nil
}

// Omits reports whether the entry at a path from the root, with forward slashes, is left out.
func (f Filter) Omits(name string) bool {
	if !f.Hidden && strings.HasPrefix(path.Base(name), ".") {
		return true
	}
	for _, pattern := range f.Exclude {
		if matches(pattern, name) {
			return true
		}
	}
	return false
}

// matches also takes what people know from .gitignore: a slash at either end, and ** for any directories.
func matches(pattern, name string) bool {
	pattern = strings.TrimSuffix(pattern, "/")
	if !strings.Contains(pattern, "/") {
		pattern = "**/" + pattern
	}
	return matchesParts(strings.Split(path.Clean("/" + pattern)[1:], "/"), strings.Split(name, "/"))
}

func matchesParts(pattern, name []string) bool {
	switch {
	case len(pattern) == 0:
		return len(name) == 0
	case pattern[0] == "**":
		return matchesParts(pattern[1:], name) || len(name) > 0 && matchesParts(pattern, name[1:])
	case len(name) == 0:
		return false
	}
	matched, _ := path.Match(pattern[0], name[0])
	return matched && matchesParts(pattern[1:], name[1:])
}
