package tsmux_test

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/tsmux"
)

func withoutNulls(stream []byte) (kept []byte) {
	for _, p := range packetsOf(stream) {
		if p.PID() != tsmux.PIDNull {
			kept = append(kept, p[:]...)
		}
	}
	return kept
}

func TestReplayDatesPacketsByTheirPCRs(t *testing.T) {
	const length = 2 * time.Second
	stream := record(newChannel(tvPMT()).Mux, length)
	shifted := func(by tsmux.PCR, from int) []byte {
		changed := slices.Clone(stream)
		for _, p := range packetsOf(changed)[from:] {
			pcr, _ := p.PCR()
			p.SetPCR(pcr + by)
		}
		return changed
	}
	for name, input := range map[string][]byte{
		"constant rate":   stream,
		"variable rate":   withoutNulls(stream),
		"across the wrap": shifted(-tsmux.PCRHz, 0),
		"a jump forward":  shifted(tsmux.PCRHz/2, 1000),
		"a jump back":     shifted(-tsmux.PCRHz/2, 1000),
	} {
		replay := tsmux.NewReplay(bytes.NewReader(input), tsmux.ReplayConfig{})
		if output := testenv.Must(io.ReadAll(replay)); !bytes.Equal(output, input) || (replay.Now()-length).Abs() > 5*time.Millisecond {
			t.Errorf("%s: %d of %d bytes in %v", name, len(output), len(input), replay.Now())
		}
	}
}

func TestAStreamWithoutPCRsNeedsARate(t *testing.T) {
	stream := record(testenv.Must(tsmux.NewMux(tsmux.MuxConfig{Streams: []tsmux.Stream{endless(0x100, 150_400)}})), time.Second)
	if _, err := io.ReadAll(tsmux.NewReplay(bytes.NewReader(stream), tsmux.ReplayConfig{})); !errors.Is(err, tsmux.ErrNoClock) {
		t.Errorf("without a rate: %v", err)
	}
	replay := tsmux.NewReplay(bytes.NewReader(stream), tsmux.ReplayConfig{Rate: 75_200})
	if testenv.Must(io.ReadAll(replay)); replay.Now() != 2*time.Second {
		t.Errorf("at half the rate: %v", replay.Now())
	}
}

func TestALoopHasNoSeam(t *testing.T) {
	stream := record(newChannel(tvPMT()).Mux, 700*time.Millisecond)
	replay := tsmux.NewReplay(bytes.NewReader(stream), tsmux.ReplayConfig{Loop: true})
	looped := testenv.Must(io.ReadAll(io.LimitReader(replay, 5*int64(len(stream)))))
	if checks := conforms(t, looped); checks["2.4"].Status != "pass" || (replay.Now()-3500*time.Millisecond).Abs() > 5*time.Millisecond {
		t.Errorf("five passes take %v: %+v", replay.Now(), checks["2.4"])
	}
	if _, err := io.ReadAll(tsmux.NewReplay(bytes.NewReader(nil), tsmux.ReplayConfig{Loop: true})); !errors.Is(err, tsmux.ErrNoPackets) {
		t.Errorf("looping nothing: %v", err)
	}
}

func TestAMuxRateTimesAnInputWithoutPCRs(t *testing.T) {
	pmt := tvPMT()
	pmt.PCRPID = tsmux.PIDNull
	output, _ := insertCleanly(t, record(newChannel(pmt).Mux, 2*time.Second), tsmux.InsertConfig{MuxRate: tvRate})
	if rate := insertedBits(output) / 2; rate < 295_000 || rate > 301_000 {
		t.Errorf("%d bit/s inserted", rate)
	}
}

func TestRemultiplexingRestampsPCRs(t *testing.T) {
	constant := record(newChannel(tvPMT()).Mux, 3*time.Second)
	for _, input := range [][]byte{constant, withoutNulls(constant)} {
		for _, rate := range []int64{1_400_000, 5_000_001} {
			output, warnings, err := insert(input, tsmux.InsertConfig{MuxRate: rate})
			if err != nil || warnings != "" {
				t.Fatal(err, warnings)
			}
			if checks := conforms(t, output); checks["2.4"].Status != "pass" || checks["2.3a"].Measured > 40 {
				t.Errorf("at %d bit/s: %+v, %+v", rate, checks["2.4"], checks["2.3a"])
			}
			if got := int64(len(output)) * 8 / 3; got < rate*99/100 || got > rate*101/100 {
				t.Errorf("%d bit/s, want %d", got, rate)
			}
			if before, after := sectionsOf(input, videoPID), sectionsOf(output, videoPID); len(after) != len(before) {
				t.Errorf("%d of %d sections came through", len(after), len(before))
			}
		}
	}
	_, _, err := insert(constant, tsmux.InsertConfig{MuxRate: 1_100_000})
	if short, ok := errors.AsType[*tsmux.RateError](err); !ok || short.Available/10_000 != 11 {
		t.Errorf("too low a rate: %v", err)
	}
}
