package extract

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/carousel/internal/dsmcc"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/tsmux"
)

func TestAFileMayHaveAllItsBlocksAheadOfTheDII(t *testing.T) {
	data := make([]byte, 66<<20)
	testenv.Must(rand.NewChaCha8([32]byte{}).Read(data))
	sender := testenv.Must(carousel.NewSender(carousel.Config{Bitrate: 1e9, NoCompression: true}, []carousel.File{{Path: "large", Data: data}}))
	mux := testenv.Must(carousel.NewService(sender, carousel.ServiceConfig{}))
	var blocks, signalling []tsmux.Section
	demux := tsmux.NewDemux(func(_ tsmux.PID, s tsmux.Section) {
		if s.TableID() == dsmcc.TableData {
			blocks = append(blocks, slices.Clone(s))
		} else if s.TableID() == dsmcc.TableControl {
			signalling = append(signalling, slices.Clone(s))
		}
	})
	for p := new(tsmux.Packet); sender.Cycles() == 0; demux.Feed(p) {
		mux.Next(p)
	}
	unsent, stream := slices.Concat(blocks, signalling), make([]byte, 0, 70<<20)
	packer := tsmux.NewPacker(0x100, tsmux.SectionFunc(func(time.Duration) (next tsmux.Section) {
		if len(unsent) > 0 {
			next, unsent = unsent[0], unsent[1:]
		}
		return next
	}))
	for p := new(tsmux.Packet); packer.Pack(p, 0); {
		stream = append(stream, p[:]...)
	}
	source, dir := Source{Address: filepath.Join(t.TempDir(), "early.ts")}, t.TempDir()
	testenv.Check(t, os.WriteFile(source.Address, stream, 0o600))

	result := testenv.Must(Extract(t.Context(), Options{Source: source, Dir: dir}))
	if !result.Complete || !bytes.Equal(testenv.Must(os.ReadFile(filepath.Join(dir, "large"))), data) {
		t.Errorf("extracted %+v", result)
	}
	if listed := testenv.Must(List(t.Context(), source, 0)); !listed.Complete {
		t.Errorf("listed %+v", listed.Contents)
	}
}
