package testenv

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Clone returns a temporary directory that stands for the top of a clone. Its source
// folders are links into the checkout, so write beside them and not inside.
func Clone(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	for name := range strings.FieldsSeq("go.mod go.sum backend box carousel cmd controller emulator examples internal pna provider station tsmux") {
		Check(t, os.Symlink(filepath.Join(Root(), name), filepath.Join(dir, name)))
	}
	return dir
}
