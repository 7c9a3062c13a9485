package carousel_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/carousel/internal/biop"
	"github.com/oddci/oddci/carousel/internal/dsmcc"
	"github.com/oddci/oddci/tsmux"
)

func memory() (stats runtime.MemStats) {
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats
}

func heldSince(before runtime.MemStats) int64 {
	return int64(memory().HeapAlloc) - int64(before.HeapAlloc)
}

func TestHostileEntriesAreRefusedAndTheRestArrives(t *testing.T) {
	zeros := fileObject("f", strings.Repeat("\x00", 20<<20))
	huge, short := module(2, fileObject("f", "x")), module(2, fileObject("f", "cut short")[:40])
	huge.Size = 0xFFFFFFFF
	large := huge
	large.Size = 200 << 20
	file := bind("bad", biop.File, 2, "f")
	for reason, c := range map[string]struct {
		binding biop.Binding
		module  craftedModule
	}{
		"leads out":                 {binding: bind("../bad", biop.File, 1, "f")},
		"leads out of":              {binding: bind("/etc/bad", biop.File, 1, "f")},
		"leads out of its":          {binding: bind("..", biop.Directory, 1, "d")},
		"is empty":                  {binding: bind("a\x00b", biop.File, 1, "f")},
		"given twice":               {binding: bind("good", biop.File, 1, "f")},
		"contains itself":           {binding: bind("bad", biop.Directory, 1, "root")},
		"does not hold it":          {binding: bind("bad", biop.Directory, 1, "f")},
		"no DII lists":              {binding: bind("bad", biop.File, 9, "f")},
		"which do not fit":          {file, huge},
		"has 0 of its 51578 blocks": {file, large},
		"reaches past the end":      {file, short},
		"inflates to more than":     {file, compressedModule(2, zeros, 100)},
		"and claims":                {file, compressedModule(2, zeros, 250<<20)},
		"claims to inflate":         {file, compressedModule(2, zeros, 1<<31-1)},
	} {
		t.Run(reason, func(t *testing.T) {
			stream := cycle(module(1, gateway(bind("good", biop.File, 1, "f"), c.binding), fileObject("f", "hi"), directory("d")), c.module)
			before := memory()
			v := newViewer(carousel.ReceiverConfig{})
			v.take(craftedPID, stream)
			if allocated := memory().TotalAlloc - before.TotalAlloc; allocated > 1<<20 {
				t.Errorf("allocated %d bytes", allocated)
			}
			equal(t, texts{"good": "hi"}, v.texts())
			if missing := v.missing(); len(missing) != 1 || !strings.Contains(missing[c.binding.Name], reason) {
				t.Errorf("missing: %q", missing)
			}
		})
	}
}

func TestDirectoriesThatMultiplyAreCutShort(t *testing.T) {
	messages := [][]byte{gateway(bind("top", biop.Directory, 1, "0"))}
	for depth := range 60 {
		next := fmt.Sprint(depth + 1)
		messages = append(messages, directory(fmt.Sprint(depth), bind("l", biop.Directory, 1, next), bind("r", biop.Directory, 1, next)))
	}
	before := memory()
	v := newViewer(carousel.ReceiverConfig{})
	v.take(craftedPID, cycle(module(1, append(messages, directory("60"))...)))
	if held := heldSince(before); held > 8<<20 || v.Listing().Complete {
		t.Errorf("holds %d bytes", held)
	}
}

func TestMaxSizeCountsEveryNameOfAFile(t *testing.T) {
	var names []biop.Binding
	for i := range 100 {
		names = append(names, bind(fmt.Sprint(i), biop.File, 2, "f"))
	}
	object := fileObject("f", strings.Repeat("\x00", 1<<20))
	v := newViewer(carousel.ReceiverConfig{MaxSize: 3<<20 + 50_000})
	v.take(craftedPID, cycle(module(1, gateway(names...)), compressedModule(2, object, len(object))))
	equal(t, []int{3, 97}, []int{len(v.files), len(v.missing())})
}

func TestBlocksOfNoDIIStayWithinABound(t *testing.T) {
	before, data := memory(), noise(1, dsmcc.MaxBlockSize)
	v := newViewer(carousel.ReceiverConfig{Want: only("control")})
	var section []byte
	for n := range 20_000 {
		section = dsmcc.Block{Download: uint32(n), Data: data}.Append(section[:0], 0)
		v.FeedSection(craftedPID, section)
	}
	if held := heldSince(before); held > 20<<20 {
		t.Errorf("holds %d bytes", held)
	}
	runtime.KeepAlive(v)
}

func TestIdleBoxHoldsLittleAndAllocatesNothingPerPacket(t *testing.T) {
	s := newStation(t, carousel.Config{Parity: 0.35}, append(boxTree(2<<20, 0.9), control(0))...)
	before := memory()
	r := carousel.NewReceiver(carousel.ReceiverConfig{Want: only("control", "images/wanted")})
	s.play(time.Minute, r)
	if held := heldSince(before); held > 3<<20 {
		t.Errorf("holds %d bytes after delivering", held)
	}
	var p tsmux.Packet
	if allocations := testing.AllocsPerRun(1, func() {
		for range 20_000 {
			s.mux.Next(&p)
			r.Feed(&p)
		}
	}); allocations > 200 {
		t.Errorf("%v allocations in 20,000 packets", allocations)
	}
}

func TestSurveyOfManyPIDsKeepsOneBound(t *testing.T) {
	before, data := memory(), noise(1, dsmcc.MaxBlockSize)
	survey := carousel.NewSurvey()
	var p tsmux.Packet
	for pid := range tsmux.PID(20) {
		var number uint16
		packer := tsmux.NewPacker(craftedPID+pid, tsmux.SectionFunc(func(time.Duration) tsmux.Section {
			number++
			return tsmux.Section(dsmcc.Block{Number: number, Data: data}.Append(nil, 0))
		}))
		for range 5000 {
			packer.Pack(&p, 0)
			survey.Feed(&p)
		}
	}
	if held := heldSince(before); held > 90<<20 {
		t.Errorf("holds %d bytes", held)
	}
	runtime.KeepAlive(survey)
}
