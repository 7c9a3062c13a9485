package tsmux_test

import (
	"bytes"
	"os"
	"testing"
	"time"

	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/tsmux"
)

func TestEveryProgramsClockIsAccurateAfterRemultiplexing(t *testing.T) {
	input := testenv.Must(os.ReadFile(testenv.Data(t, "faults/vbr-two-programs.ts")))
	output, _, err := insert(input, tsmux.InsertConfig{MuxRate: 4_000_000, Plan: plan(50_000, 1)})
	testenv.Check(t, err)
	origins := map[tsmux.PID]tsmux.PCR{}
	for i, p := range packetsOf(output) {
		if pcr, ok := p.PCR(); ok {
			origin := pcr - tsmux.PCR(i)*tsmux.PacketBits*tsmux.PCRHz/4_000_000
			if first, known := origins[p.PID()]; !known {
				origins[p.PID()] = origin
			} else if off := (origin - first).Duration().Abs(); off > 500*time.Nanosecond {
				t.Fatalf("the PCR of packet %d, on PID %v, is %v off", i, p.PID(), off)
			}
		}
	}
	if len(origins) != 2 {
		t.Errorf("%d clocks", len(origins))
	}
}

func TestTableVersionsSurviveARestart(t *testing.T) {
	versions := new(tsmux.TableVersions)
	encode := func(id uint16) uint8 {
		ait := tsmux.AIT{Applications: []tsmux.Application{{ID: id}}}
		return testenv.Must(versions.Encode(tsmux.TableKey{TableID: tsmux.TableAIT}, 31, ait.WithVersion))[0].Version()
	}
	first := encode(1)
	versions = testenv.Must(tsmux.RestoreTableVersions(versions.State()))
	if same, changed := encode(1), encode(2); first != 31 || same != 31 || changed != 0 {
		t.Errorf("versions %d, %d and %d", first, same, changed)
	}
}

func FuzzTableVersions(f *testing.F) {
	f.Add(new(tsmux.TableVersions).State())
	f.Fuzz(func(t *testing.T, state []byte) {
		if versions, err := tsmux.RestoreTableVersions(state); err == nil && !bytes.Equal(versions.State(), testenv.Must(tsmux.RestoreTableVersions(versions.State())).State()) {
			t.Errorf("%X does not read back", state)
		}
	})
}
