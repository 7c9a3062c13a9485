package inspect

import (
	"bytes"
	"crypto/md5"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/carousel/internal/dsmcc"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/tsmux"
	"github.com/oddci/oddci/tsmux/tr101290"
)

func noise(size int) []byte {
	data := make([]byte, size)
	testenv.Must(rand.NewChaCha8([32]byte{}).Read(data))
	return data
}

func service(config carousel.Config, length time.Duration, files ...carousel.File) []byte {
	config.Applications = []carousel.Application{{Entry: "start", Name: "Olá"}}
	mux := testenv.Must(carousel.NewService(testenv.Must(carousel.NewSender(config, files)), carousel.ServiceConfig{ServiceName: "Télé"}))
	return testenv.Must(io.ReadAll(io.LimitReader(mux, int64(length.Seconds()*float64(mux.Rate())/8))))
}

func TestOurServicesPassEveryCheck(t *testing.T) {
	for _, profile := range []carousel.Profile{carousel.Generic, carousel.HbbTV, carousel.MHP, carousel.Ginga} {
		for _, rate := range []int64{30_000, 2_000_000} {
			stream := service(carousel.Config{Profile: profile, Bitrate: rate, Events: true, Parity: 0.1}, 8*time.Second, carousel.File{Path: "start", Data: noise(50_000)}, carousel.File{Path: "start.class"})
			r := testenv.Must(Stream(bytes.NewReader(stream), Options{Rules: Rules{Profile: profile}}))
			app := r.Applications[0]
			got := fmt.Sprintln(r.Failed(), r.Programs[0].Name, app.Name, app.Control, app.Location, app.Type == profile.ApplicationType(), len(r.Carousels), r.Carousels[0].Files)
			if got != "[] Télé Olá AUTOSTART start true 1 2\n" {
				t.Errorf("%v at %d bit/s: %s%+v", profile, rate, got, r.Checks)
			}
		}
	}
}

func TestBreachesOfTheProfile(t *testing.T) {
	files := []carousel.File{{Path: "start", Data: noise(1_100_000)}}
	for i := range 513 {
		files = append(files, carousel.File{Path: fmt.Sprint("many/", i)})
	}
	stream := service(carousel.Config{Bitrate: 20e6}, time.Second, files...)
	r := testenv.Must(Stream(bytes.NewReader(stream), Options{Rules: Rules{Profile: carousel.HbbTV}}))
	if diff := cmp.Diff([]string{"application", "module-blocks", "directory-size"}, r.Failed()); diff != "" {
		t.Error(diff)
	}
	if r = testenv.Must(Stream(bytes.NewReader(stream), Options{})); len(r.Failed()) > 0 || len(r.Carousels[0].Breaches) != 2 {
		t.Errorf("without a profile: %v fail, and %+v", r.Failed(), r.Carousels)
	}
}

func TestSignallingThatStopsFails(t *testing.T) {
	stream := service(carousel.Config{Profile: carousel.HbbTV, Bitrate: 200_000}, 7*time.Second, carousel.File{Path: "start", Data: noise(9000)})
	// After the first second, one table's sections are withheld.
	for table, want := range map[uint8][]string{tsmux.TableAIT: {"AIT"}, dsmcc.TableControl: {"DSI", "DII"}, dsmcc.TableData: {"blocks"}} {
		a := NewAnalyser(Rules{})
		a.monitor = tr101290.NewMonitor(func(pid tsmux.PID, s tsmux.Section) {
			if s.TableID() != table || a.now < time.Second {
				a.handleSection(pid, s)
			}
		})
		replay := tsmux.NewReplay(bytes.NewReader(stream), tsmux.ReplayConfig{})
		for p, err := replay.Next(); err == nil; p, err = replay.Next() {
			a.Feed(p, replay.Now())
		}
		if diff := cmp.Diff(want, a.finish(replay.Stats()).Failed()); diff != "" {
			t.Error(diff)
		}
	}
}

func TestPublicCaptures(t *testing.T) {
	for name, want := range map[string][]string{
		"ginga":        {"Corpus", "object 0x076C 7", "Ginga-NCL NCLTeste AUTOSTART main.ncl"},
		"ssu-data":     {"", "data 0x07D3 11"},
		"event":        {"", "object 0x07D3 1", "HbbTV corpus app AUTOSTART index.html", "start 1 676f", "stop 1 73746f70206e6f77"},
		"irt-events-1": {" 0 54657374204d6573736167652031", " 0 54657374204d657373616765203161", " 1 54657374204d6573736167652032", " 2 54657374204d6573736167652033"},
		"hbbtv-service": {
			"Arte", "object 0x0173 6", "HbbTV Launcher AUTOSTART http://static-cdn.arte.tv/redbutton/index_fr.html",
			"HbbTV arte7 PRESENT http://www.arte.tv/hbbtvv2/index.html?lang=fr_FR&page=PLUS7",
		},
	} {
		r := testenv.Must(Stream(bytes.NewReader(testenv.Must(os.ReadFile(testenv.Data(t, "streams/"+name+".ts")))), Options{}))
		var got []string
		for _, p := range r.Programs {
			got = append(got, p.Name)
		}
		for _, c := range r.Carousels {
			got = append(got, fmt.Sprintf("%s %v %d", c.Kind, c.PID, c.Files))
		}
		for _, a := range r.Applications {
			got = append(got, fmt.Sprintf("%s %s %s %s", a.Platform, a.Name, a.Control, a.Location))
		}
		for _, e := range r.Events {
			got = append(got, fmt.Sprintf("%s %d %s", e.Name, e.Version, e.Data))
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

// FuzzSection appends any section to a sound stream.
func FuzzSection(f *testing.F) {
	stream := service(carousel.Config{Bitrate: 100_000}, 200*time.Millisecond, carousel.File{Path: "start"})
	stream = stream[:len(stream)/tsmux.PacketSize*tsmux.PacketSize]
	demux := tsmux.NewDemux(func(pid tsmux.PID, s tsmux.Section) {
		f.Add(uint16(pid), s.TableID(), s.Extension(), bytes.Clone(s.Body()))
	})
	for b := range slices.Chunk(stream, tsmux.PacketSize) {
		demux.Feed((*tsmux.Packet)(b))
	}
	f.Fuzz(func(t *testing.T, pid uint16, table uint8, extension uint16, body []byte) {
		section := tsmux.AppendSection(nil, tsmux.SectionHeader{TableID: table, Extension: extension}, body[:min(len(body), 1000)])
		packer := tsmux.NewPacker(tsmux.PID(pid)&tsmux.PIDNull, tsmux.SectionFunc(func(time.Duration) tsmux.Section { return section }))
		input := slices.Clone(stream)
		for p := new(tsmux.Packet); len(input) < len(stream)+7*tsmux.PacketSize; input = append(input, p[:]...) {
			packer.Pack(p, 0)
		}
		for _, p := range testenv.Must(Stream(bytes.NewReader(input), Options{Rules: Rules{Profile: carousel.HbbTV}})).Programs {
			if !utf8.ValidString(p.Name) {
				t.Errorf("name %q", p.Name)
			}
		}
	})
}

// BenchmarkInspect reads nothing but carousel, the costliest content. MD5 is the yardstick.
func BenchmarkInspect(b *testing.B) {
	stream := service(carousel.Config{Bitrate: 50e6}, 5*time.Second, carousel.File{Path: "start", Data: noise(4 << 20)})
	for name, run := range map[string]func(){
		"md5":     func() { md5.Sum(stream) },
		"inspect": func() { testenv.Must(Stream(bytes.NewReader(stream), Options{})) },
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(stream)))
			b.ReportAllocs()
			for b.Loop() {
				run()
			}
		})
	}
}
