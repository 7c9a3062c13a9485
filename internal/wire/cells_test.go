package wire

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/oddci/oddci/box"
)

// manyCells have 2,048 servers, and have begun to count within some hours.
func manyCells() (cells []Cell) {
	random := rand.New(rand.NewPCG(1, 2))
	for shard := range box.ShardCount {
		cell := Cell{Shards: box.Shards{First: shard, End: shard + 1}, Census: sampleControl.Serial + random.Uint64N(1e7)}
		for server := range 8 {
			cell.Addresses = append(cell.Addresses, fmt.Sprintf("tls://nats%d.cell%d.boxes.example.org:4222", server+1, shard))
		}
		cells = append(cells, cell)
	}
	return cells
}

func TestTheControlFileStaysSmallWithTwoThousandServers(t *testing.T) {
	control := *sampleControl
	control.Cells, control.Channel = manyCells(), 3
	file := control.Sign(signingKey)
	got, err := VerifyControl(file, trustedKey)
	if diff := cmp.Diff(&control, got); err != nil || diff != "" {
		t.Fatal(err, diff)
	}
	added := len(file) - len(sampleControl.Sign(signingKey))
	if t.Logf("2,048 servers add %d bytes", added); added > 2500 {
		t.Error("that is too many")
	}
}

func TestABoxFindsItsCell(t *testing.T) {
	control := Control{Census: 1, Addresses: []string{"centre"}, Cells: []Cell{{box.Shards{First: 10, End: 20}, 2, []string{"a"}}, {Shards: box.Shards{First: 20, End: 21}}}}
	for shard, want := range map[int]string{0: "1 [centre] false", 10: "2 [a] false", 19: "2 [a] false", 20: "0 [] true", 21: "1 [centre] false"} {
		if cell, closed := control.CellOf(shard); fmt.Sprint(cell.Census, cell.Addresses, closed) != want {
			t.Errorf("shard %d has %+v, closed: %v", shard, cell, closed)
		}
	}
}

func TestAHeartbeatNamesItsChannel(t *testing.T) {
	for _, beat := range []Heartbeat{{Channel: 7, Attributes: []byte{}}, {Channel: 7, Attributes: []byte{}, Uncounted: true, Dialed: true}} {
		if got, err := ParseHeartbeat(beat.Append(nil)); err != nil || !cmp.Equal(got, beat) {
			t.Errorf("%+v reads back as %+v, %v", beat, got, err)
		}
	}
}

func TestALinkMessageComesWholeOrNotAtAll(t *testing.T) {
	body := make([]byte, 2*maxPart+1)
	_, _ = rand.NewChaCha8([32]byte{}).Read(body)
	var parts [][]byte
	for part := range Parts(9, body) {
		parts = append(parts, bytes.Clone(part))
	}
	var assembly Assembly
	for lost := range len(parts) + 1 {
		wholes := 0
		for i, part := range parts {
			if i == lost {
				continue
			}
			if call, got, whole := assembly.Add(part); whole && (call != 9 || !bytes.Equal(got, body)) {
				t.Fatalf("without part %d another message comes", lost)
			} else if whole {
				wholes++
			}
		}
		if (wholes == 1) != (lost == len(parts)) {
			t.Errorf("without part %d of %d, %d messages come", lost, len(parts), wholes)
		}
	}
}

func FuzzCells(f *testing.F) {
	f.Add(AppendCells(nil, manyCells()[:1]))
	f.Add(AppendCells(nil, manyCells()[:20]))
	f.Fuzz(func(t *testing.T, encoded []byte) {
		d := decoder{rest: encoded}
		cells := d.cells()
		if again := (decoder{rest: AppendCells(nil, cells)}); !d.bad && (!cmp.Equal(again.cells(), cells) || again.bad) {
			t.Errorf("%+v does not read back", cells)
		}
	})
}

func FuzzBatch(f *testing.F) {
	batch := Batch{}.Add(box.ID{1}, []byte("one")).Add(box.ID{2}, nil)
	f.Add([]byte(batch), slices.Collect(Parts(1, batch))[0])
	f.Fuzz(func(t *testing.T, batch, part []byte) {
		var again Batch
		for id, message := range Batch(batch).Messages {
			again = again.Add(id, message)
		}
		if len(again) > len(batch) {
			t.Errorf("%d bytes hold %d", len(batch), len(again))
		}
		if _, body, whole := new(Assembly).Add(part); whole && !bytes.HasSuffix(part, body) {
			t.Errorf("%x gives %x", part, body)
		}
	})
}
