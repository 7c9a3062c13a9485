//go:build unix

package carousel_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/internal/testenv"
)

func TestLoadDirFollowsLinksAndKeepsEmptyDirectories(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := errors.Join(os.MkdirAll("v1/empty", 0o777), os.WriteFile("v1/.a", []byte("hi"), 0o666), os.Symlink(".a", "v1/link"), os.Symlink("v1", "current")); err != nil {
		t.Fatal(err)
	}
	equal(t, []carousel.File{{Path: "empty", Dir: true}, {Path: "link", Data: []byte("hi")}}, testenv.Must(carousel.LoadDir("current")))
}

func TestLoadDirRefuses(t *testing.T) {
	for want, create := range map[string]func(path string) error{
		"a link to nothing": func(path string) error { return os.Symlink("gone", path) },
		"endless":           func(path string) error { return os.Symlink(".", path) },
		"a pipe":            func(path string) error { return syscall.Mkfifo(path, 0o666) },
		"split it": func(path string) error {
			return errors.Join(os.WriteFile(path, nil, 0o666), os.Truncate(path, carousel.MaxFileSize+1))
		},
	} {
		dir := t.TempDir()
		if err := create(filepath.Join(dir, "bad")); err != nil {
			t.Fatal(err)
		}
		_, err := carousel.LoadDir(dir)
		if refusal, ok := errors.AsType[*carousel.TreeError](err); !ok || refusal.Path != "bad" || !strings.Contains(refusal.Reason, want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
