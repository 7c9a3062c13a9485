package controller_test

import (
	"context"
	"crypto/ed25519"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/controller"
	"github.com/oddci/oddci/emulator"
	"github.com/oddci/oddci/internal/images/builtin"
	"github.com/oddci/oddci/internal/keys"
	"github.com/oddci/oddci/internal/natsserver"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/internal/wire"
	"github.com/oddci/oddci/pna/dve"
	"github.com/oddci/oddci/tsmux"
	"github.com/oddci/oddci/tsmux/tsio"
)

func TestMain(m *testing.M) {
	dve.Main()
	os.Exit(m.Run())
}

var key = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))

// site is a NATS server on which controllers come and go.
type site struct {
	t      *testing.T
	broker *natsserver.Server
	conn   *nats.Conn
}

func newSite(t *testing.T) *site {
	t.Parallel()
	s := &site{t: t}
	var err error
	s.broker, err = natsserver.Start(t.TempDir())
	testenv.Check(s.t, err)
	t.Cleanup(s.broker.Close)
	s.conn, err = s.broker.Connect()
	testenv.Check(s.t, err)
	t.Cleanup(s.conn.Close)
	return s
}

func (s *site) tryOpen(config controller.Config) (*controller.Controller, error) {
	js, err := jetstream.New(s.conn)
	testenv.Check(s.t, err)
	config.Key, config.Boxes, config.JetStream = key, s.conn, js
	return controller.Open(s.t.Context(), config)
}

func (s *site) open(config controller.Config) *controller.Controller {
	c, err := s.tryOpen(config)
	testenv.Check(s.t, err)
	return c
}

// start runs each function until stop is called or the test ends.
func (s *site) start(parts ...func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(s.t.Context())
	var running sync.WaitGroup
	for _, part := range parts {
		running.Go(func() {
			if err := part(ctx); err != nil {
				s.t.Error(err)
			}
		})
	}
	stop = func() {
		cancel()
		running.Wait()
	}
	s.t.Cleanup(stop)
	return stop
}

func (s *site) audience(size int) *emulator.Audience {
	sandbox, err := dve.NewPool(dve.Options{Workers: 1, Dir: s.t.TempDir()})
	testenv.Check(s.t, err)
	s.t.Cleanup(func() { sandbox.Close() })
	audience, err := emulator.New(emulator.Config{
		Population: emulator.Population{Size: size}, Trust: keys.Public(key), Connect: s.broker.Connect, Sandbox: sandbox, Workers: 1,
	})
	testenv.Check(s.t, err)
	s.start(func(ctx context.Context) error {
		audience.Run(ctx)
		return nil
	})
	return audience
}

func (s *site) broadcast(c *controller.Controller, to io.Writer) (stop func()) {
	stream, err := c.Service()
	testenv.Check(s.t, err)
	return s.start(c.Run, func(ctx context.Context) error { return tsio.Play(ctx, to, stream) })
}

func (s *site) create(c *controller.Controller, size int) uuid.UUID {
	spec := controller.Spec{ID: uuid.New(), Image: builtin.Image(), Size: size, Labels: map[string]string{"owner": "ana"}}
	testenv.Check(s.t, c.Create(s.t.Context(), spec, []box.Blob{builtin.Blob()}))
	return spec.ID
}

// await has no limit of its own, so that a slow machine fails no test.
func await(condition func() bool) {
	for tick := time.Tick(10 * time.Millisecond); !condition(); {
		<-tick
	}
}

func full(c *controller.Controller, id uuid.UUID) func() bool {
	return func() bool {
		instance, err := c.Instance(id)
		return err == nil && instance.Full()
	}
}

// readControl tunes in to a stream until it has verified a control file.
func (s *site) readControl(c *controller.Controller) (control *wire.Control) {
	stream, err := c.Service()
	testenv.Check(s.t, err)
	receiver := carousel.NewReceiver(carousel.ReceiverConfig{OnFile: func(path string, content []byte) {
		if path == wire.ControlPath {
			control, err = wire.VerifyControl(content, keys.Public(key))
			testenv.Check(s.t, err)
		}
	}})
	for packets := tsmux.NewReader(stream); control == nil; {
		packet, err := packets.Next()
		testenv.Check(s.t, err)
		receiver.Feed(packet)
	}
	return control
}

func TestInstancesThroughStreamAndNATS(t *testing.T) {
	s := newSite(t)
	c, audience := s.open(controller.Config{}), s.audience(3000)
	stop := s.broadcast(c, audience)
	first, second := s.create(c, 1500), s.create(c, 200)
	for _, size := range []int{1500, 2800, 2790, 100} {
		testenv.Check(s.t, c.Resize(t.Context(), first, size))
		await(full(c, first))
		await(full(c, second))
		if got := audience.Busy(); got != size+200 {
			t.Fatalf("%d boxes are truly busy, want %d", got, size+200)
		}
	}
	testenv.Check(s.t, c.Release(t.Context(), first))
	await(func() bool { return len(c.Instances()) == 1 })

	// The next controller takes the boxes as it finds them.
	stop()
	c = s.open(controller.Config{})
	s.broadcast(c, audience)
	await(full(c, second))
	if instance, _ := c.Instance(second); audience.Busy() != 200 || instance.Labels["owner"] != "ana" || len(c.Instances()) != 1 {
		t.Errorf("after a restart %d boxes are busy in %+v", audience.Busy(), c.Instances())
	}
}

func TestLoserOfTheSerialStops(t *testing.T) {
	s := newSite(t)
	old := s.open(controller.Config{})
	id := s.create(old, 1)
	oldSerial := s.readControl(old).Serial

	successor := s.open(controller.Config{})
	if control := s.readControl(successor); control.Serial <= oldSerial || control.Order(id) == nil {
		t.Errorf("after serial %d comes %+v", oldSerial, control)
	}
	if err := old.Release(t.Context(), id); !errors.Is(err, controller.ErrSuperseded) {
		t.Errorf("the old controller's release gives %v", err)
	}
	if err := old.Run(t.Context()); !errors.Is(err, controller.ErrSuperseded) {
		t.Errorf("the old controller runs on: %v", err)
	}
	if _, err := s.tryOpen(controller.Config{Rehearsal: true}); !errors.Is(err, controller.ErrOccupied) {
		t.Errorf("a rehearsal on this state gives %v", err)
	}
}

func TestBadSpecsAreRefused(t *testing.T) {
	s := newSite(t)
	c := s.open(controller.Config{})
	taken := s.create(c, 1)
	for name, edit := range map[string]func(*controller.Spec){
		"taken id":      func(spec *controller.Spec) { spec.ID = taken },
		"negative size": func(spec *controller.Spec) { spec.Size = -1 },
		"no program":    func(spec *controller.Spec) { spec.Image = box.Image{} },
		"missing blob":  func(spec *controller.Spec) { spec.Image.Data = box.Digest{1} },
		"zero unit":     func(spec *controller.Spec) { spec.Scale = box.Scale{"mem": 0} },
		"huge label":    func(spec *controller.Spec) { spec.Labels = map[string]string{"note": strings.Repeat("x", 1<<20)} },
		"odd name":      func(spec *controller.Spec) { spec.Scale = box.Scale{"m m": 1} },
	} {
		spec := controller.Spec{ID: uuid.New(), Image: builtin.Image(), Size: 1}
		edit(&spec)
		if err := c.Create(t.Context(), spec, nil); !errors.Is(err, controller.ErrInvalid) {
			t.Errorf("%s gives %v", name, err)
		}
	}
	if n := len(s.readControl(c).Orders); n != 1 {
		t.Errorf("%d instances are on air", n)
	}
}

func TestBadConfigsAreRefused(t *testing.T) {
	s := newSite(t)
	for _, config := range []controller.Config{{Bitrate: 10}, {HeartbeatRate: -1}, {Audience: -1}} {
		if _, err := s.tryOpen(config); err == nil {
			t.Errorf("%+v opens", config)
		}
	}
	if _, err := controller.Open(t.Context(), controller.Config{}); err == nil {
		t.Error("a controller opens without a key or a connection")
	}
	if _, err := emulator.New(emulator.Config{}); err == nil {
		t.Error("an audience of no boxes opens")
	}
}

// This runs in stream time. The paper's receiver waits for the image to start, and needs 1.5 I/β.
func TestImageArrivesInOneCycleFromAnyTuneIn(t *testing.T) {
	const imageBytes, bitrate, tuneIns = 4 << 20, 1_000_000, 8
	random := rand.NewChaCha8([32]byte{})
	noise := func(size int) box.Blob {
		content := make([]byte, size)
		_, _ = random.Read(content)
		return box.NewBlob(content)
	}
	s := newSite(t)
	c := s.open(controller.Config{Bitrate: bitrate, Agents: map[box.Platform]box.Blob{box.Linux("arm"): noise(3_500_000)}})
	image := noise(imageBytes)
	spec := controller.Spec{ID: uuid.New(), Size: 1, Image: box.Image{Programs: map[box.Platform]box.Digest{box.WASI: image.Digest}}}
	testenv.Check(s.t, c.Create(t.Context(), spec, []box.Blob{image}))

	stop := s.start(c.Run)
	loading := wire.Heartbeat{Sequence: 1, State: box.Loading, Instance: spec.ID, Attributes: wire.AppendAttributes(nil, &box.Attributes{})}
	testenv.Check(s.t, s.conn.Publish(wire.Beats.Subject(box.ID{}), loading.Append(nil)))
	await(func() bool { return c.Broadcast().Files[2].Share > 0.9 })
	stop()

	stream, err := c.Service()
	testenv.Check(s.t, err)
	var total time.Duration
	for range tuneIns {
		_, err := io.CopyN(io.Discard, stream, tsmux.PacketSize*int64(random.Uint64()%30_000))
		testenv.Check(s.t, err)
		start, arrived := stream.Now(), false
		receiver := carousel.NewReceiver(carousel.ReceiverConfig{
			OnFile: func(path string, _ []byte) { arrived = arrived || path == wire.ImagePath(image.Digest) },
		})
		for packet := new(tsmux.Packet); !arrived; receiver.Feed(packet) {
			_, err := io.ReadFull(stream, packet[:])
			testenv.Check(s.t, err)
		}
		total += stream.Now() - start
	}
	ratio := total.Seconds() / tuneIns / (8.0 * imageBytes / bitrate)
	if t.Logf("%.3f I/β", ratio); ratio > 1.10 {
		t.Error("want at most 1.10")
	}
}
