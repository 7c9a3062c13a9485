package tsmux_test

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"time"

	"github.com/oddci/oddci/tsmux"
)

// A private table goes out twice a second, and is read back.
func Example() {
	section := tsmux.AppendSection(nil, tsmux.SectionHeader{TableID: 0x80}, []byte("hello"))
	mux, err := tsmux.NewMux(tsmux.MuxConfig{
		Rate:    1_504_000,
		Streams: []tsmux.Stream{{PID: 0x200, Table: tsmux.NewTable(500*time.Millisecond, section)}},
	})
	if err != nil {
		log.Fatal(err)
	}
	oneSecond := io.LimitReader(mux, mux.Rate()/8)

	demux := tsmux.NewDemux(func(pid tsmux.PID, s tsmux.Section) { fmt.Printf("%v: %s\n", pid, s.Body()) })
	reader := tsmux.NewReader(oneSecond)
	for p, err := reader.Next(); err == nil; p, err = reader.Next() {
		demux.Feed(p)
	}
	// Output:
	// 0x0200: hello
	// 0x0200: hello
}

// A private table joins a program, on a PID that it does not use.
func ExampleInserter() {
	pat, _ := tsmux.PAT{Programs: []tsmux.Program{{Number: 1, PID: 0x100}}}.Sections()
	pmt, _ := tsmux.PMT{Program: 1, PCRPID: 0x101}.Sections()
	mux, err := tsmux.NewMux(tsmux.MuxConfig{Rate: 1_504_000, PCRPID: 0x101, Streams: []tsmux.Stream{
		{PID: tsmux.PIDPAT, Table: tsmux.NewTable(tsmux.PATInterval, pat...)},
		{PID: 0x100, Table: tsmux.NewTable(tsmux.PMTInterval, pmt...)},
	}})
	if err != nil {
		log.Fatal(err)
	}
	television, _ := io.ReadAll(io.LimitReader(mux, 2000*tsmux.PacketSize))

	inserter, err := tsmux.NewInserter(bytes.NewReader(television), tsmux.InsertConfig{
		Plan: func(host *tsmux.Host) (tsmux.Addition, error) {
			pid := host.FreePID(0x100)
			fmt.Println("program", host.PMT.Program, "gains PID", pid)
			section := tsmux.AppendSection(nil, tsmux.SectionHeader{TableID: 0x80}, []byte("hello"))
			return tsmux.Addition{
				Components: []tsmux.Component{{Type: 0x80, PID: pid}},
				Streams:    []tsmux.Stream{{PID: pid, Table: tsmux.NewTable(time.Second, section)}},
			}, nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	size, err := io.Copy(io.Discard, inserter)
	fmt.Println(size == int64(len(television)), err)
	// Output:
	// program 1 gains PID 0x0102
	// true <nil>
}
