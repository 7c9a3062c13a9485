package tsio

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/oddci/oddci/internal/testenv"
)

// decorated has a contributor, an extension of one word, and three bytes of padding.
var decorated = slices.Concat([]byte{0xB1, 33}, make([]byte, 14), []byte{0, 0, 0, 1, 9, 9, 9, 9}, packets(1), []byte{0, 0, 3})

func numbered(sequence uint16, stamp byte) []byte {
	return []byte{0x80, 33, byte(sequence >> 8), byte(sequence), 0, 0, 0, stamp, 0, 0, 0, 0}
}

func TestRTPIsPutBackInSequence(t *testing.T) {
	const pause = -1
	for name, c := range map[string]struct{ arrive, want []int }{
		"swapped across the wrap": {[]int{65534, 0, 1, 65535, 2}, []int{65534, 65535, 0, 1, 2}},
		"duplicates":              {[]int{1, 1, 3, 3, 2, 1, 4}, []int{1, 2, 3, 4}},
		"lost, then too late":     {[]int{1, 3, 4, pause, 2, 5}, []int{1, 3, 4, 5}},
		"still awaited":           {[]int{1, 3, 4}, []int{1}},
		"restarted":               {[]int{9000, 9001, 7, 8, 30000}, []int{9000, 9001, 7, 8, 30000}},
	} {
		var r reorderer
		var got []int
		now := time.Unix(1, 0)
		for _, sequence := range c.arrive {
			if header := numbered(uint16(sequence), 0); sequence == pause {
				now = now.Add(reorderTimeout)
			} else if r.admit(header, header[2:4], now) {
				got = append(got, sequence)
			}
			for payload := r.release(now); payload != nil; payload = r.release(now) {
				got = append(got, int(binary.BigEndian.Uint16(payload)))
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

// counted returns datagrams with rising numbers, whose payloads count on from first.
func counted(sequence uint16, first, n int) (datagrams [][]byte) {
	for i := range n {
		datagrams = append(datagrams, binary.BigEndian.AppendUint16(numbered(sequence+uint16(i), 0), uint16(first+i)))
	}
	return datagrams
}

func TestNoStepOfTheSequenceLosesDatagrams(t *testing.T) {
	start := counted(1000, 0, 300)
	for name, c := range map[string]struct {
		arrive [][]byte
		want   int
	}{
		"back 200":              {slices.Concat(start, counted(1100, 300, 300)), 600},
		"back 1":                {slices.Concat(start, counted(1299, 300, 5)), 305},
		"back before the start": {slices.Concat(start, counted(700, 300, 100)), 400},
		"forward 200":           {slices.Concat(start, counted(1500, 300, 100)), 400},
		"one stray ahead":       {slices.Concat(start, counted(1800, 300, 1), [][]byte{nil}, counted(1300, 301, 99)), 400},
		"back during a gap":     {slices.Concat(start, counted(1301, 300, 5), counted(1100, 305, 5)), 310},
		"a burst repeated":      {slices.Concat(start, start[100:], counted(1300, 300, 5)), 305},
	} {
		var r reorderer
		var got, want []byte
		now := time.Unix(1, 0)
		for _, datagram := range append(c.arrive, nil) {
			if datagram == nil {
				now = now.Add(reorderTimeout)
			} else if r.admit(datagram, datagram[rtpHeaderSize:], now) {
				got = append(got, datagram[rtpHeaderSize:]...)
			}
			for payload := r.release(now); payload != nil; payload = r.release(now) {
				got = append(got, payload...)
			}
		}
		for i := range c.want {
			want = binary.BigEndian.AppendUint16(want, uint16(i))
		}
		if !bytes.Equal(got, want) {
			t.Errorf("%s: got %d datagrams, want %d in order", name, len(got)/2, c.want)
		}
	}
}

func TestASenderThatDoesNotCountIsHeard(t *testing.T) {
	var r reorderer
	for stamp := range byte(5) {
		if !r.admit(numbered(0, stamp), packets(1), time.Time{}) {
			t.Errorf("datagram %d was dropped", stamp)
		}
	}
}

func TestSilenceAfterALossReleasesWhatIsHeld(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	address := fmt.Sprintf("udp://127.0.0.1:%d", freePort())
	in := testenv.Must(Open(ctx, address))
	defer in.Close()
	for _, datagram := range [][]byte{decorated, decorated, append(numbered(2, 0), packets(2)...)} {
		sendTo(address, datagram)
	}
	want := append(packets(1), packets(2)...)
	if got := testenv.Must(io.ReadAll(io.LimitReader(in, int64(len(want))))); !bytes.Equal(got, want) {
		t.Errorf("got %X", got)
	}
}

func TestADatagramThatStartsInsideAPacketIsNoRTP(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	address := fmt.Sprintf("udp://127.0.0.1:%d", freePort())
	in := testenv.Must(Open(ctx, address))
	defer in.Close()
	want := append(numbered(1, 0), packets(7)[:1300]...)
	sendTo(address, want)
	got := make([]byte, 2000)
	if n := testenv.Must(in.Read(got)); !bytes.Equal(got[:n], want) {
		t.Errorf("got %d bytes, want %d", n, len(want))
	}
}

func FuzzRTP(f *testing.F) {
	f.Add(bytes.Join([][]byte{decorated, append(numbered(2, 0), 1), append(numbered(1, 0), 1)}, []byte("||")))
	f.Fuzz(func(t *testing.T, datagrams []byte) {
		var r reorderer
		for datagram := range bytes.SplitSeq(datagrams, []byte("||")) {
			if payload, ok := rtpPayload(datagram); ok {
				r.admit(datagram, payload, time.Time{})
			}
			for payload := r.release(time.Time{}); payload != nil; payload = r.release(time.Time{}) {
				if !bytes.Contains(datagrams, payload) {
					t.Errorf("%X was never sent", payload)
				}
			}
			if len(r.held) >= reorderDepth || len(r.held) > 0 && r.distance(r.held[0].sequence) <= 0 {
				t.Errorf("%d are held, from %d on, while %d is next", len(r.held), r.held[0].sequence, r.next)
			}
		}
	})
}
