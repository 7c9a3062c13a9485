package box_test

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"github.com/oddci/oddci/box"
)

const twoFiles = "\x00\x03\x00\x00\x00\x02a/bhi\x00\x02\x00\x00\x00\x00é"

func TestFilesPackInOrderOfName(t *testing.T) {
	archive, err := box.PackFiles([]box.File{{Name: "é"}, {Name: "a/b", Content: []byte("hi")}})
	if err != nil || string(archive) != twoFiles {
		t.Errorf("got %q, %v", archive, err)
	}
	if files, err := box.UnpackFiles(archive); err != nil || len(files) != 2 || string(files[0].Content) != "hi" {
		t.Errorf("got %q, %v", files, err)
	}
}

func TestBadFileNamesAreRefused(t *testing.T) {
	for _, name := range []string{"", ".", "..", "../b", "/b", "b/", "b//c", `b\c`, "b\n", "\xff", "a", "a/b", strings.Repeat("b", 256)} {
		if _, err := box.PackFiles([]box.File{{Name: "a"}, {Name: name}}); err == nil {
			t.Errorf("%q was packed", name)
		}
	}
}

func FuzzUnpackFiles(f *testing.F) {
	for _, seed := range []string{twoFiles, twoFiles[:9], twoFiles + twoFiles, "\x00\x04\x00\x00\x00\x00../a", "\x00\x01\xff\xff\xff\xffa"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, archive []byte) {
		files, err := box.UnpackFiles(archive)
		if err != nil {
			return
		}
		if again, err := box.PackFiles(files); err != nil || !bytes.Equal(again, archive) {
			t.Errorf("it packs again as %q, %v", again, err)
		}
		for _, file := range files {
			if !filepath.IsLocal(file.Name) {
				t.Errorf("%q leaves its folder", file.Name)
			}
		}
	})
}
