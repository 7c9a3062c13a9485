package carousel_test

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/carousel/internal/dsmcc"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/tsmux"
)

var twoMakers = carousel.Config{Profile: carousel.SSU, Targets: []carousel.SSUTarget{
	{OUI: 0x001122, Model: 7, Hardware: 2, Software: 0x0105},
	{OUI: 0xAABBCC, Model: 1, Dir: "other"},
	{OUI: 0xAABBCC, Model: 2, Dir: "other"},
}}

func firmware(seed uint64) []carousel.File {
	return []carousel.File{
		{Path: "00-11-22/boot", Data: []byte("123456789")},
		{Path: "00-11-22/root", Data: noise(seed, 0x100000)},
		{Path: "other/all", Data: make([]byte, 0x2000)},
	}
}

// controlMessages plays until a viewer has the files, and returns the body of the DSI and of each DII, by transaction id.
func controlMessages(t *testing.T, s *station, v *viewer, files []carousel.File) map[uint32]string {
	messages := map[uint32]string{}
	s.playUntil(v.completes(), time.Minute, v)
	v.expect(t, files...)
	s.play(time.Second, eachMessage(func(section tsmux.Section, m dsmcc.Message) {
		if m.Type != dsmcc.MessageBlock {
			messages[m.ID] = fmt.Sprintf("%X", m.Body)
		} else if block, _ := m.Block(); section.Header().Number > section.Header().Last || uint8(block.Module>>8) != uint8(m.ID) {
			t.Errorf("block %d of module %04X in download %08X has the header %+v", block.Number, block.Module, m.ID, section.Header())
		}
	}))
	return messages
}

func joined(fields ...string) string { return strings.ReplaceAll(strings.Join(fields, ""), " ", "") }

// The bytes are spelled out from tables 6 and 7 of TS 102 006.
func TestSSUMessages(t *testing.T) {
	files := firmware(1)
	s, v := newStation(t, twoMakers, files...), newViewer(carousel.ReceiverConfig{})
	first := controlMessages(t, s, v, files)
	equal(t, joined(strings.Repeat("FF", 20), "0000 004E 0002",
		"80000002 00100009 0018 0002", "01 09 01 001122 0007 0002 00", "02 09 01 001122 0007 0105 00", "0000 0000",
		"80000004 00002000 0018 0002", "01 09 01 AABBCC 0001 0000 00", "01 09 01 AABBCC 0002 0000 00", "0000 0000",
	), first[0x80000000])
	equal(t, joined("80000002 0FE2 00 00 00000000 00000000 0000 0002",
		fmt.Sprintf("0200 00000009 00 15 020D %X 0504 0376E6E7", "00-11-22/boot"),
		fmt.Sprintf("0201 00100000 00 15 020D %X 0504 %08X", "00-11-22/root", tsmux.CRC(files[1].Data)), "0000",
	), first[0x80000002])
	equal(t, 3, len(s.Schedule().Files))

	// Only the group that changes gets new ids, also across a restart.
	files = firmware(2)
	equal(t, 2, testenv.Must(s.Update(files)).Changed)
	second := controlMessages(t, s, v, files)
	if second[0x80010001] == "" || !strings.Contains(second[0x80010003], joined("0300 00000009 01")) || second[0x80000004] != first[0x80000004] {
		t.Errorf("after an update: %v", second)
	}
	again := twoMakers
	again.State = s.State()
	equal(t, second, controlMessages(t, newStation(t, again, files...), newViewer(carousel.ReceiverConfig{}), files))
}

func TestWiresharkFindsTheUpdate(t *testing.T) {
	tshark := testenv.Program(t, "tshark")
	path := filepath.Join(t.TempDir(), "ssu.ts")
	stream := io.LimitReader(newStation(t, twoMakers, firmware(1)...).mux, 7000*tsmux.PacketSize)
	testenv.Check(t, os.WriteFile(path, testenv.Must(io.ReadAll(stream)), 0o666))
	args := []string{"-X", "read_format:MPEG2 transport stream", "-r", path, "-o", "mpeg_dsmcc.verify_crc:TRUE", "-o", "mpeg_sect.verify_crc:TRUE", "-T", "fields"}
	for _, name := range []string{
		"mpeg_descr.linkage.svc_id", "mpeg_descr.linkage.type", "mpeg_descr.linkage.private_data", "mpeg_descr.data_bcast_id.id", "mpeg_descr.data_bcast_id.id_selector_bytes",
		"mpeg_dsmcc.dii.download_id", "mpeg_dsmcc.dii.module_id", "mpeg_dsmcc.dii.module_size", "mpeg_sect.crc.invalid", "_ws.malformed", "mp2t.cc.drop",
	} {
		args = append(args, "-e", name)
	}
	lines := map[string]bool{}
	for line := range strings.Lines(string(testenv.Must(exec.Command(tshark, args...).Output()))) {
		lines[strings.Join(strings.Fields(line), " ")] = true
	}
	equal(t, map[string]bool{
		"": true, "0x0001 0x09 0800112200aabbcc00": true, "0x000a 0c001122f1c000aabbccf1c000": true,
		"0x80000002 0x0200,0x0201 9,1048576": true, "0x80000004 0x0400 8192": true,
	}, lines)
}

func TestSSURefusals(t *testing.T) {
	one, file := []carousel.SSUTarget{{OUI: 1}}, carousel.File{Path: "a", Data: []byte{1}}
	var many []carousel.File
	for i := range 257 {
		many = append(many, carousel.File{Path: fmt.Sprint(i), Data: file.Data})
	}
	for want, c := range map[string]struct {
		targets []carousel.SSUTarget
		files   []carousel.File
	}{
		"needs the OUI":         {nil, []carousel.File{file}},
		"must stand alone":      {append(one, carousel.SSUTarget{OUI: carousel.AnyMaker}), []carousel.File{file}},
		"in no maker's folder":  {twoMakers.Targets, append(firmware(1), file)},
		"no file for the maker": {twoMakers.Targets, firmware(1)[:2]},
		"no empty modules":      {one, []carousel.File{{Path: "a"}}},
		"at most 256 files":     {one, many},
	} {
		if _, err := carousel.NewSender(carousel.Config{Profile: carousel.SSU, Targets: c.targets}, c.files); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

var ssuTargets = map[string]carousel.SSUTarget{
	"0x15A": {OUI: 0x15A}, "346": {OUI: 0x15A}, "00015a": {OUI: 0x15A}, "10:20:30": {OUI: 0x102030}, "001122": {OUI: 0x1122},
	"00-11-22, model=010,hardware=0x10,software=3,dir=./a/b/": {OUI: 0x1122, Model: 10, Hardware: 16, Software: 3, Dir: "a/b"},
}

func TestParseSSUTarget(t *testing.T) {
	for text, want := range ssuTargets {
		equal(t, want, testenv.Must(carousel.ParseSSUTarget(text)))
	}
	for _, text := range []string{"", "102030", "0x1000000", "1,2", "1,model=65536", "1,colour=1"} {
		if target, err := carousel.ParseSSUTarget(text); err == nil {
			t.Errorf("%q is taken as %+v", text, target)
		}
	}
}

func FuzzSSUTarget(f *testing.F) {
	for text := range ssuTargets {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if target, err := carousel.ParseSSUTarget(text); err == nil {
			plain := fmt.Sprintf("0x%X,model=%d,hardware=%d,software=%d", target.OUI, target.Model, target.Hardware, target.Software)
			target.Dir = ""
			equal(t, target, testenv.Must(carousel.ParseSSUTarget(plain)))
		}
	})
}
