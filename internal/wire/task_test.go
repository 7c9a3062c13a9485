package wire_test

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/google/uuid"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/wire"
)

// taskMessages spells each message out field by field. These bytes never change.
var taskMessages = []struct {
	message wire.TaskMessage
	bytes   string
}{
	{
		wire.Lease{
			LeaseID: 7, Instance: uuid.UUID{15: 9}, Priority: 1, Limits: box.Limits{Time: 1, Memory: 2, Output: 300},
			Args: []string{"-v"}, InputSize: 2, Input: []byte("a\n"), Seed: 5, Env: []string{"A=b"}, CheckpointSize: 3, CheckpointChecksum: 0x11223344,
		},
		"01 0000000000000007 00000000000000000000000000000009 3ff0000000000000 01 02 ac02 01 022d76 02 02610a 0000000000000005 01 03413d62 03 11223344",
	},
	{wire.Piece{LeaseID: 7, Offset: 5, Data: []byte("b")}, "02 0000000000000007 05 0162"},
	{wire.Receipt{LeaseID: 7, Have: 128}, "03 0000000000000007 8001"},
	{wire.Close{LeaseID: 7}, "04 0000000000000007"},
	{wire.Hold{LeaseID: 7}, "05 0000000000000007"},
	{wire.Decline{LeaseID: 7}, "06 0000000000000007"},
	{wire.Health{Instance: uuid.UUID{15: 9}, Fault: "f"}, "09 0000000000000000 00000000000000000000000000000009 0166"},
	{wire.Fetch{LeaseID: 7, Offset: 1, Length: 2}, "07 0000000000000007 01 02"},
	{
		wire.Result{
			LeaseID: 7, Size: 6, Checksum: 0xaabbccdd, Offset: 5, Data: []byte("c"), FileBytes: 2,
			Outcome: box.Outcome{ExitCode: -1, Fault: "f", Stderr: []byte("e"), WallTime: 1, CPUTime: 2, PeakMemory: 3, PeakShare: 0.5},
		},
		"08 0000000000000007 ffffffff 0166 0165 01 02 03 3fe0000000000000 06 aabbccdd 05 0163 02",
	},
	{wire.Save{LeaseID: 7, Size: 3, Checksum: 0x11223344, Offset: 2, Data: []byte("d")}, "0a 0000000000000007 03 11223344 02 0164"},
	{wire.Saved{LeaseID: 7, Checksum: 0x11223344, Have: 3}, "0b 0000000000000007 11223344 03"},
}

func TestTaskMessageBytes(t *testing.T) {
	for _, c := range taskMessages {
		data := c.message.Append(nil)
		if got := hex.EncodeToString(data); got != strings.ReplaceAll(c.bytes, " ", "") {
			t.Errorf("%T is %s, want %s", c.message, got, c.bytes)
		}
		if parsed, err := wire.ParseTaskMessage(append(data, "a later field"...)); err != nil || !cmp.Equal(parsed, c.message) {
			t.Errorf("%+v reads back as %+v, %v", c.message, parsed, err)
		}
		for length := range data {
			// A lease may end before its checkpoint, its environment or its seed, and a result before its files.
			shorter := map[string][]int{"wire.Lease": {5, 10, 18}, "wire.Result": {1}}
			older := slices.Contains(shorter[fmt.Sprintf("%T", c.message)], len(data)-length)
			if _, err := wire.ParseTaskMessage(data[:length]); (err == nil) != older {
				t.Errorf("%T from its first %d bytes: %v", c.message, length, err)
			}
		}
	}
}

func TestTaskMessagesPastALimitAreMalformed(t *testing.T) {
	for _, message := range []wire.TaskMessage{
		wire.Result{Size: box.MaxPayload + 1},
		wire.Result{Size: 1, Offset: 1, Data: []byte("x")},
		wire.Result{Size: 1, FileBytes: 2},
		wire.Save{Size: box.MaxCheckpoint + 1, Data: []byte("x")},
		wire.Fetch{Length: wire.MaxPiece + 1},
		wire.Lease{InputSize: 1, Input: []byte("xx")},
	} {
		if _, err := wire.ParseTaskMessage(message.Append(nil)); err == nil {
			t.Errorf("%+v parses", message)
		}
	}
}

func TestALongStderrKeepsItsStartAndEnd(t *testing.T) {
	clipped := wire.ClipStderr([]byte("start" + strings.Repeat(".", 1<<20) + "end"))
	if len(clipped) > wire.MaxStderr || !bytes.HasPrefix(clipped, []byte("start")) || !bytes.HasSuffix(clipped, []byte("end")) {
		t.Errorf("%d bytes: %.10q", len(clipped), clipped)
	}
}

func FuzzTaskMessage(f *testing.F) {
	for _, c := range taskMessages {
		f.Add(c.message.Append(nil))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		message, err := wire.ParseTaskMessage(data)
		if err != nil {
			return
		}
		if again, err := wire.ParseTaskMessage(message.Append(nil)); err != nil || !cmp.Equal(again, message, cmpopts.EquateEmpty()) {
			t.Errorf("%+v reads back as %+v, %v", message, again, err)
		}
	})
}
