package pack

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/testenv"
)

func tarOf(t *testing.T, dir string) []byte {
	var content bytes.Buffer
	archive := tar.NewWriter(&content)
	testenv.Check(t, archive.AddFS(os.DirFS(dir)))
	testenv.Check(t, archive.Close())
	return content.Bytes()
}

func containerOf(t *testing.T, layers ...map[string]string) v1.Image {
	image := empty.Image
	for _, files := range layers {
		content := tarOf(t, folder(t, files))
		layer := testenv.Must(tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }))
		image = testenv.Must(mutate.AppendLayers(image, layer))
	}
	return image
}

// smallRoot has a shell that is reached through an absolute link, which must not lead to this machine's.
func smallRoot(machine elf.Machine) map[string]string {
	return map[string]string{"bin/sh": "->/usr/bin/dash", "usr/bin/dash": string(staticProgram(machine)), "usr/bin/unused": "x"}
}

func TestEveryFormOfRootGivesTheSameBuilds(t *testing.T) {
	arm, mips := smallRoot(elf.EM_ARM), smallRoot(elf.EM_MIPS)
	dir := folder(t, map[string]string{"a.sh": script, "arm.tar": string(tarOf(t, folder(t, arm)))})
	replaced := map[string]string{"usr/bin/dash": "an older shell"}
	testenv.Check(t, tarball.WriteToFile(dir+"/docker.tar", name.MustParseReference("mips"), containerOf(t, replaced, mips)))
	oci := testenv.Must(layout.Write(dir+"/oci", empty.Index))
	for architecture, files := range map[string]map[string]string{"arm": arm, "mipsle": mips, "s390x": replaced} {
		testenv.Check(t, oci.AppendImage(containerOf(t, files), layout.WithPlatform(v1.Platform{OS: "linux", Architecture: architecture})))
	}
	testenv.Check(t, os.WriteFile(dir+"/oci.tar", tarOf(t, dir+"/oci"), 0o600))

	want, _ := load(t, dir, Source{Programs: []string{"a.sh"}, Roots: []string{folder(t, arm), folder(t, mips)}})
	files := unpack(t, want, want.Image.Programs[box.Linux("arm")])
	if len(want.Image.Programs) != 2 || files["usr/bin/dash"] != arm["usr/bin/dash"] || files["usr/bin/unused"] != "" {
		t.Fatalf("of %d builds, arm's has %q", len(want.Image.Programs), slices.Sorted(maps.Keys(files)))
	}
	for _, roots := range []string{"arm.tar docker.tar", "oci", "oci.tar"} {
		got, _ := load(t, dir, Source{Programs: []string{"a.sh"}, Roots: strings.Fields(roots)})
		if diff := cmp.Diff(want.Image, got.Image); diff != "" {
			t.Errorf("%s: %s", roots, diff)
		}
	}
}

func TestLibrariesComeFromTheRoot(t *testing.T) {
	own, _ := load(t, "", Source{Programs: []string{"sort"}})
	want := unpack(t, own, own.Image.Programs[here])
	bundle, _ := load(t, "", Source{Programs: []string{"sort"}, Roots: []string{folder(t, want)}})
	got := unpack(t, bundle, bundle.Image.Programs[here])
	for name, content := range want {
		if got[name] != content && !strings.HasPrefix(content, "->") { // a link may lead nowhere
			t.Errorf("an image, taken as a root, gives another %s", name)
		}
	}
	maps.DeleteFunc(want, func(name, _ string) bool { return strings.HasSuffix(name, "/libc.so.6") })
	_, _, err := Load(t.Context(), Source{Programs: []string{"sort"}, Roots: []string{folder(t, want)}}, Options{})
	if err == nil || !strings.Contains(err.Error(), "needs the library libc.so.6") {
		t.Errorf("without its C library: %v", err)
	}
}

func TestAScriptGetsThePackagesThatItImports(t *testing.T) {
	const site = "usr/lib/python3.12/site-packages/"
	root := folder(t, map[string]string{
		"usr/bin/python3": "->python3.12", "usr/bin/python3.12": string(staticProgram(elf.EM_ARM)),
		"usr/lib/python3.12/os.py": "#", "usr/lib/python3.12/test/big.py": "#",
		site + "used/__init__.py": "import indirect\ndef plot():\n  import optional\n", site + "used/table.dat": "1", site + "used/tests/big.py": "#",
		site + "used-1.dist-info/METADATA": "Requires-Dist: Required\nRequires-Dist: optional; extra == 'plot'\n", site + "used-1.dist-info/RECORD": "used/__init__.py,,\n",
		site + "required-1.dist-info/RECORD": "required.py,,\n", site + "optional-1.dist-info/RECORD": "optional.py,,\n",
		site + "indirect.py": "#", site + "required.py": "#", site + "optional.py": "#", site + "asked.py": "#", site + "unused.py": "#",
	})
	dir := folder(t, map[string]string{"a.py": "import os, helper\n", "helper.py": "def f():\n  from used import x\n", "secrets.py": "#"})
	bundle, _ := load(t, dir, Source{Programs: []string{"a.py"}, With: []string{"asked"}, Roots: []string{root}})
	want := []string{
		"etc/group", "etc/passwd", "program/a.py", "program/helper.py", "usr/bin/python3", "usr/bin/python3.12", "usr/lib/python3.12/os.py",
		site + "asked.py", site + "indirect.py", site + "required.py", site + "used-1.dist-info/METADATA", site + "used/__init__.py", site + "used/table.dat",
	}
	if diff := cmp.Diff(want, slices.Sorted(maps.Keys(unpack(t, bundle, bundle.Image.Programs[box.Linux("arm")])))); diff != "" {
		t.Error(diff)
	}
}
