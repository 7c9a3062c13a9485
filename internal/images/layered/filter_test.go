package layered

import (
	"archive/tar"
	"bytes"
	"encoding/binary"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/testenv"
)

func TestCallsOfOneFunctionCompressAndComeBack(t *testing.T) {
	var code []byte
	for random := rand.New(rand.NewPCG(1, 1)); len(code) < 2*filterBlock+1000; {
		code = append(append(code, make([]byte, random.IntN(40))...), 0xe8)
		code = binary.LittleEndian.AppendUint32(code, uint32(-len(code)))
	}
	sizes := map[Filter]int{}
	for _, filter := range []Filter{"", X86} {
		pieces := map[box.Digest][]byte{}
		layer := testenv.Must(Method{Quality: 2, Filter: filter}.WriteLayer(func(archive *tar.Writer) error {
			testenv.Check(t, archive.WriteHeader(&tar.Header{Name: "a", Size: int64(len(code))}))
			_, err := archive.Write(code)
			return err
		}, func(piece box.Blob) error {
			pieces[piece.Digest], sizes[filter] = piece.Bytes, sizes[filter]+len(piece.Bytes)
			return nil
		}))
		testenv.Check(t, layer.Read(func(digest box.Digest) ([]byte, error) { return pieces[digest], nil }, func(archive *tar.Reader) error {
			testenv.Must(archive.Next())
			if !bytes.Equal(testenv.Must(io.ReadAll(archive)), code) {
				t.Errorf("through the filter %q the file differs", filter)
			}
			return nil
		}))
	}
	if sizes[X86] > sizes[""]/2 {
		t.Errorf("the sizes are %v", sizes)
	}
}

func FuzzX86FilterIsReversible(f *testing.F) {
	f.Add([]byte("\xe8\xe8\x8d\x05\x00\xff\x8b\x3d\xff\xff\xff\xff\xe9\x00\x00\x00\x00\x90"), int32(1<<24))
	f.Fuzz(func(t *testing.T, code []byte, offset int32) {
		block := bytes.Clone(code)
		convertX86(block, offset, 1)
		convertX86(block, offset, -1)
		if !bytes.Equal(block, code) {
			t.Errorf("% x comes back as % x", code, block)
		}
	})
}
