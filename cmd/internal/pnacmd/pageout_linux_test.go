package pnacmd

import (
	"slices"
	"testing"
)

func TestOnlyUnchangedCodeIsPagedOut(t *testing.T) {
	const smaps = `00010000-00020000 r-xp 00000000 fe:00 12    /opt/my box/pna
Rss:                  64 kB
Anonymous:             0 kB
00020000-00030000 r--p 00010000 fe:00 12    /opt/my box/pna
Anonymous:             8 kB
00030000-00040000 rw-p 00020000 fe:00 12    /opt/my box/pna
Anonymous:             0 kB
00040000-00050000 r-xp 00000000 fe:00 13    /lib/libc.so
Anonymous:             0 kB
VmFlags: rd ex
00050000-00060000 ---p 00000000 00:00 0
Anonymous:             0 kB
`
	if got := unchangedMappings(smaps, "/opt/my box/pna"); !slices.Equal(got, []mapping{{0x10000, 0x20000}}) {
		t.Errorf("got %x", got)
	}
}
