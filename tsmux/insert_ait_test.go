package tsmux_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/tsmux"
)

const theirAIT tsmux.PID = 0x110

// withAIT returns four seconds of a channel whose AIT gains an application half way.
func withAIT(appType uint8, shared bool) []byte {
	pmt := tvPMT()
	pmt.Components = append(pmt.Components, aitComponent(theirAIT, appType, 4))
	table := tsmux.NewTable(tsmux.AITInterval, aitOf(uint16(appType), 4, 1)...)
	streams := []tsmux.Stream{{PID: theirAIT, Table: table}}
	if other := pmt; shared {
		other.Program = 2
		streams = append(streams, tsmux.Stream{PID: 0x120, Table: tsmux.NewTable(tsmux.PMTInterval, testenv.Must(other.Sections())...)})
	}
	c := newChannel(pmt, streams...)
	stream := record(c.Mux, 2*time.Second)
	table.Set(aitOf(uint16(appType), 5, 1, 2)...)
	return append(stream, record(c.Mux, 4*time.Second)...)
}

// history lists each state of the AIT on a PID as "type version [ids]".
func history(stream []byte, pid tsmux.PID) (states []string) {
	for _, s := range sectionsOf(stream, pid) {
		ait := testenv.Must(tsmux.ParseAIT(s))
		var ids []uint16
		for _, app := range ait.Applications {
			ids = append(ids, app.ID)
		}
		states = append(states, fmt.Sprint(ait.Type, " ", ait.Version, " ", ids))
	}
	return slices.Compact(states)
}

func TestAnExistingAIT(t *testing.T) {
	const hbbtv, mhp = tsmux.AppTypeHbbTV, tsmux.AppTypeDVBJ
	merged, untouched := []string{"16 5 [1 99]", "16 6 [1 2 99]"}, []string{"16 4 [1]", "16 5 [1 2]"}
	for name, c := range map[string]struct {
		input        []byte
		policy       tsmux.AITPolicy
		theirs, ours []string
		listed       []tsmux.Component
	}{
		"merge":         {withAIT(hbbtv, false), tsmux.AITMerge, merged, nil, []tsmux.Component{aitComponent(theirAIT, hbbtv, 6)}},
		"merge, shared": {withAIT(hbbtv, true), tsmux.AITMerge, untouched, merged, []tsmux.Component{aitComponent(aitPID, hbbtv, 6)}},
		"merge, another type": {
			withAIT(mhp, false), tsmux.AITMerge, []string{"1 4 [1]", "1 5 [1 2]"}, []string{"16 0 [99]"},
			[]tsmux.Component{aitComponent(theirAIT, mhp, 4), aitComponent(aitPID, hbbtv, 0)},
		},
		"replace":               {withAIT(hbbtv, false), tsmux.AITReplace, []string{"16 5 [99]", "16 6 [99]"}, nil, []tsmux.Component{aitComponent(theirAIT, hbbtv, 6)}},
		"replace, another type": {withAIT(mhp, false), tsmux.AITReplace, []string{"16 0 [99]"}, nil, []tsmux.Component{aitComponent(theirAIT, hbbtv, 0)}},
	} {
		t.Run(name, func(t *testing.T) {
			output, _ := insertCleanly(t, c.input, tsmux.InsertConfig{AIT: c.policy}, theirAIT)
			pmts := pmtsOf(output, pmtPID)
			listed := slices.DeleteFunc(pmts[len(pmts)-1].Components, func(c tsmux.Component) bool { return c.Type != tsmux.StreamTypeAIT })
			if diff := cmp.Diff(c.theirs, history(output, theirAIT)) + cmp.Diff(c.ours, history(output, aitPID)) + cmp.Diff(c.listed, listed); diff != "" {
				t.Error(diff)
			}
		})
	}
	if _, _, err := insert(withAIT(hbbtv, false), tsmux.InsertConfig{}); !errors.Is(err, tsmux.ErrExistingAIT) {
		t.Errorf("without a policy: %v", err)
	}
}

func TestInsertionPausesWhileThePMTIsFull(t *testing.T) {
	c, full := newChannel(tvPMT()), tvPMT()
	full.Version++
	for range 4 {
		full.Descriptors = append(full.Descriptors, tsmux.Descriptor{Tag: 0xAC, Data: make([]byte, 244)})
	}
	input := record(c.Mux, 2*time.Second)
	c.pmt.Set(testenv.Must(full.Sections())...)
	input = append(input, record(c.Mux, 3*time.Second)...)
	c.pmt.Set(testenv.Must(tvPMT().Sections())...)
	output, warnings := insertCleanly(t, append(input, record(c.Mux, 4*time.Second)...), tsmux.InsertConfig{})
	pmts := pmtsOf(output, pmtPID)
	if len(pmts) != 3 || !cmp.Equal(pmts[1].Descriptors, full.Descriptors) || len(pmts[2].Components) != 3 || !strings.Contains(warnings, "limit is 1024") {
		t.Fatalf("%s%+v", warnings, pmts)
	}
	if pmts[0].Version == pmts[1].Version || pmts[1].Version == pmts[2].Version {
		t.Errorf("versions %d, %d and %d", pmts[0].Version, pmts[1].Version, pmts[2].Version)
	}
	if seconds := float64(insertedBits(output)) / 300_000; seconds < 2.9 || seconds > 3.1 {
		t.Errorf("%v s of data in 4 s with a pause of 1 s", seconds)
	}
}

func TestALaterRevisionHasOtherVersions(t *testing.T) {
	output, _ := insertCleanly(t, withAIT(tsmux.AppTypeHbbTV, false), tsmux.InsertConfig{
		AIT: tsmux.AITMerge,
		Plan: func(host *tsmux.Host) (tsmux.Addition, error) {
			addition, err := plan(100_000, 99)(host)
			addition.Revision = 3
			return addition, err
		},
	}, theirAIT)
	if pmt, ait := pmtsOf(output, pmtPID)[0], history(output, theirAIT)[0]; pmt.Version != 11 || ait != "16 8 [1 99]" {
		t.Errorf("PMT version %d, AIT %s", pmt.Version, ait)
	}
}
