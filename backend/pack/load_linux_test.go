package pack

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images"
	"github.com/oddci/oddci/internal/images/builtin"
	"github.com/oddci/oddci/internal/images/layered"
	"github.com/oddci/oddci/internal/testenv"
)

const script = "#!/bin/sh\nsort | uniq\n"

var here = box.Linux(runtime.GOARCH)

func TestMain(m *testing.M) {
	cache := testenv.Must(os.MkdirTemp("", "oddci-cache-"))
	defer os.RemoveAll(cache)
	os.Setenv("XDG_CACHE_HOME", cache)
	m.Run()
}

// folder writes files to a new directory. Content that starts with -> is a link's target.
func folder(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		name = filepath.Join(dir, name)
		testenv.Check(t, os.MkdirAll(filepath.Dir(name), 0o700))
		if target, isLink := strings.CutPrefix(content, "->"); isLink {
			testenv.Check(t, os.Symlink(target, name))
		} else {
			testenv.Check(t, os.WriteFile(name, []byte(content), 0o700))
		}
	}
	return dir
}

func load(t *testing.T, dir string, source Source) (images.Bundle, Report) {
	t.Helper()
	bundle, report, err := Load(t.Context(), source, Options{Dir: dir})
	testenv.Check(t, err)
	return bundle, report
}

// unpack returns a manifest's files in the form that folder takes.
func unpack(t *testing.T, bundle images.Bundle, digest box.Digest) map[string]string {
	t.Helper()
	files := map[string]string{}
	blob := bundle.Blobs[slices.IndexFunc(bundle.Blobs, func(b box.Blob) bool { return b.Digest == digest })]
	for _, layer := range testenv.Must(layered.Parse(blob.Bytes)).Layers {
		err := layer.Read(bundle.Pieces.Load, func(archive *tar.Reader) error {
			for {
				header, err := archive.Next()
				if err != nil {
					return err
				}
				switch header.Typeflag {
				case tar.TypeSymlink:
					files[header.Name] = "->" + header.Linkname
				case tar.TypeReg:
					files[header.Name] = string(testenv.Must(io.ReadAll(archive)))
				}
			}
		})
		if !errors.Is(err, io.EOF) {
			t.Fatal(err)
		}
	}
	return files
}

func TestTheSameFilesGiveTheSameDigests(t *testing.T) {
	first, _ := load(t, folder(t, map[string]string{"a.sh": script}), Source{Programs: []string{"a.sh"}, With: []string{"sort", "uniq"}})
	for name, text := range map[string]string{
		"the cache": script, "no cache": script, "a damaged cache": script,
		"a Windows editor": byteOrderMark + strings.ReplaceAll(script, "\n", "\r\n"),
	} {
		t.Run(name, func(t *testing.T) {
			source := Source{Programs: []string{"./a.sh"}, With: []string{"uniq", "sort"}}
			dir := folder(t, map[string]string{"a.sh": text})
			switch name {
			case "no cache":
				t.Setenv("XDG_CACHE_HOME", os.DevNull)
			case "a damaged cache":
				for _, kept := range testenv.Must(filepath.Glob(os.Getenv("XDG_CACHE_HOME") + "/oddci/layers/*")) {
					testenv.Check(t, os.Truncate(kept, 40))
				}
			}
			again, _ := load(t, dir, source)
			if diff := cmp.Diff(first.Image, again.Image); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestOwnFilesAreListedAndHiddenOnesStayOut(t *testing.T) {
	home := folder(t, map[string]string{
		"work/a.sh": script, "work/lib/table": "1", "work/lib/.env": "secret", "work/lib/.git/config": "secret",
		"work/lib/linked": "->../../notes", "notes": "2", "work/unasked": "secret", "work/db/rows": "3", "work/db/.env": "secret",
	})
	t.Setenv("HOME", home)
	source := Source{Programs: []string{"a.sh"}, With: []string{"lib", "sort"}, Data: "db"}
	bundle, report := load(t, home+"/work", source)
	files := unpack(t, bundle, bundle.Image.Programs[here])
	for name, content := range files {
		if content == "secret" || strings.Contains(name, home[1:]) {
			t.Errorf("the image has %s", name)
		}
	}
	if files["program/lib/table"] != "1" || files["home/user/notes"] != "2" || bytes.Contains(bundle.Blobs[1].Bytes, []byte("secret")) {
		t.Errorf("the image has %q", slices.Sorted(maps.Keys(files)))
	}
	var said strings.Builder
	report.Print(&said)
	for _, want := range []string{home + "/work/a.sh, as /program/a.sh", home + "/work/lib, as", home + "/notes, as", "add --with uniq.", "lib/.git", "db/.env"} {
		if !strings.Contains(said.String(), want) {
			t.Errorf("%q is not in\n%s", want, &said)
		}
	}
	all, report, err := Load(t.Context(), source, Options{Dir: home + "/work", Hidden: true})
	testenv.Check(t, err)
	if unpack(t, all, all.Image.Programs[here])["program/lib/.env"] != "secret" || all.Image.Data == bundle.Image.Data || report.Hidden != nil {
		t.Error("hidden files were asked for, and left out")
	}
}

func TestAHomeAmongSystemDirectoriesIsPrivate(t *testing.T) {
	for home, want := range map[string]bool{"/opt/ana": true, "/": false, "/usr/sbin": false} {
		t.Setenv("HOME", home)
		if got := thisMachine("").at(home + "/lib/x").isPrivate(); got != want {
			t.Errorf("%s: got %v", home, got)
		}
	}
}

func TestLargeDataTravelsInPieces(t *testing.T) {
	noise := make([]byte, 2*layered.MaxPiece+1)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	want := map[string]string{"a/noise": string(noise), "b": "b"}
	bundle, _ := load(t, "", Source{Programs: []string{"sort"}, Data: folder(t, want)})
	if !maps.Equal(unpack(t, bundle, bundle.Image.Data), want) || len(bundle.Blobs[1].Bytes) > 1000 {
		t.Error("the data differs, or is held in memory")
	}
}

func TestAnImageFileGivesItsImage(t *testing.T) {
	bundle, _ := load(t, "", Source{Programs: []string{"sort"}})
	var file strings.Builder
	testenv.Check(t, bundle.WriteFile(&file))
	dir := folder(t, map[string]string{"whole": file.String(), "cut": file.String()[:file.Len()/2]})
	again, _ := load(t, dir, Source{Programs: []string{"whole"}})
	if diff := cmp.Diff(bundle.Image, again.Image); diff != "" {
		t.Error(diff)
	}
	if _, _, err := Load(t.Context(), Source{Programs: []string{"cut"}}, Options{Dir: dir}); !errors.Is(err, layered.ErrFile) {
		t.Errorf("half a file: %v", err)
	}
}

func TestRefusals(t *testing.T) {
	dir := folder(t, map[string]string{
		"a.sh": script, "lost.sh": "#!/no/such/shell\n", "loop.sh": "#!/usr/bin/env ./loop.sh\n", "notes.txt": "hello",
		"cat.wasm": string(builtin.Blob().Bytes), "huge/file": "", "empty/file": "",
	})
	testenv.Check(t, os.Truncate(dir+"/huge/file", layered.MaxSize))
	for want, source := range map[string]Source{
		"needs the interpreter /no/such/shell": {Programs: []string{"lost.sh"}},
		"needs the interpreter ./loop.sh":      {Programs: []string{"loop.sh"}},
		"a #! script":                          {Programs: []string{"notes.txt"}},
		"--with nothing-such: this machine":    {Programs: []string{"a.sh"}, With: []string{"nothing-such"}},
		"name one with --image":                {Programs: []string{"cat.wasm"}, With: []string{"sort"}},
		"more than 2 GiB":                      {Programs: []string{"a.sh"}, With: []string{"huge"}},
		"is over 2.0 GiB":                      {Programs: []string{"a.sh"}, Data: "huge"},
		"are both for":                         {Programs: []string{"a.sh", "sort"}},
		`the root "gone" does not exist`:       {Programs: []string{"a.sh"}, Roots: []string{"gone"}},
		`which the root "empty" lacks`:         {Programs: []string{"a.sh"}, Roots: []string{"empty"}},
		"not a whole tar archive":              {Programs: []string{"a.sh"}, Roots: []string{"notes.txt"}},
	} {
		if _, _, err := Load(t.Context(), source, Options{Dir: dir}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
