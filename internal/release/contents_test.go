package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/oddci/oddci/internal/testenv"
)

func TestAnArchiveUnpacksAndChecks(t *testing.T) {
	pack := func() []byte {
		archive, err := contents{"oddci": {[]byte("#!/bin/sh\necho runs\n"), 0o755}, "docs/a.md": {[]byte("a"), 0o644}}.pack("oddci-v1")
		if err != nil {
			t.Fatal(err)
		}
		return archive
	}
	if first, second := pack(), pack(); !bytes.Equal(first, second) {
		t.Error("the same files give another archive")
	}
	testenv.Program(t, "sha256sum")
	cmd := exec.Command(testenv.Program(t, "sh"), "-c", "tar xzf - && cd oddci-v1 && sha256sum -c SHA256SUMS && ./oddci")
	cmd.Dir, cmd.Stdin = t.TempDir(), bytes.NewReader(pack())
	if output, err := cmd.CombinedOutput(); err != nil || string(output) != "docs/a.md: OK\noddci: OK\nruns\n" {
		t.Errorf("%v:\n%s", err, output)
	}
}

func TestBadNamesAreRefusedBeforeAnyWork(t *testing.T) {
	output := filepath.Join(t.TempDir(), "dist")
	for version, system := range map[string]string{"../v1": "linux-amd64", "v 1": "linux-amd64", "v1": "linux/amd64"} {
		err := release(t.Context(), version, []string{system}, output)
		if _, absent := os.Stat(output); err == nil || absent == nil {
			t.Errorf("%q for %q gives %v", version, system, err)
		}
	}
}
