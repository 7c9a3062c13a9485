package archive_test

import (
	"archive/tar"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/oddci/oddci/internal/images/archive"
)

// tarOf gives each regular file its own name as content.
func tarOf(headers ...tar.Header) []byte {
	var packed bytes.Buffer
	writer := tar.NewWriter(&packed)
	for _, header := range headers {
		if header.Typeflag == 0 {
			header.Size = int64(len(header.Name))
		}
		_ = writer.WriteHeader(&header)
		_, _ = writer.Write([]byte(header.Name)[:header.Size])
	}
	writer.Close()
	return packed.Bytes()
}

func TestUnpackWhatOtherToolsWrite(t *testing.T) {
	dir := t.TempDir()
	err := archive.Unpack(tarOf(
		tar.Header{Name: "./", Typeflag: tar.TypeDir}, tar.Header{Name: "./a/b/c"},
		tar.Header{Name: "a/", Typeflag: tar.TypeDir}), dir)
	if content, _ := os.ReadFile(filepath.Join(dir, "a", "b", "c")); err != nil || string(content) != "./a/b/c" {
		t.Errorf("got %q, %v", content, err)
	}
}

func TestRefusals(t *testing.T) {
	var deep []tar.Header
	for i := range archive.MaxEntries/200 + 1 {
		deep = append(deep, tar.Header{Name: fmt.Sprint(i, strings.Repeat("/d", 200))})
	}
	for _, c := range []struct {
		want    string
		content []byte
	}{
		{"stay inside", tarOf(tar.Header{Name: "../x"})},
		{"stay inside", tarOf(tar.Header{Name: "/x"})},
		{"backslash", tarOf(tar.Header{Name: `..\x`})},
		{"a link", tarOf(tar.Header{Name: "x", Typeflag: tar.TypeSymlink, Linkname: ".."})},
		{"a link", tarOf(tar.Header{Name: "x", Typeflag: tar.TypeLink, Linkname: "y"})},
		{"special file", tarOf(tar.Header{Name: "x", Typeflag: tar.TypeFifo})},
		{"used twice", tarOf(tar.Header{Name: "x"}, tar.Header{Name: "./x"})},
		{"used twice", tarOf(tar.Header{Name: "x"}, tar.Header{Name: "x/y"})},
		{"each name in it 255", tarOf(tar.Header{Name: strings.Repeat("x", 256)})},
		{"over 100000 files", tarOf(deep...)},
		{"not a whole", tarOf(tar.Header{Name: "name"})[:514]},
		{"not a whole", []byte("\x1f\x8b")},
	} {
		if err := archive.Check(c.content); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func FuzzWhatPassesTheCheckUnpacks(f *testing.F) {
	f.Add(tarOf(tar.Header{Name: "a/", Typeflag: tar.TypeDir}, tar.Header{Name: "a/é"}))
	f.Fuzz(func(t *testing.T, content []byte) {
		if archive.Check(content) != nil {
			return
		}
		if err := archive.Unpack(content, t.TempDir()); err != nil {
			t.Error(err)
		}
	})
}
