package engine_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/engine"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images/builtin"
	"github.com/oddci/oddci/internal/natsserver"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/internal/wire"
	"github.com/oddci/oddci/pna/dve"
	"github.com/oddci/oddci/pna/worker"
)

func TestMain(m *testing.M) {
	dve.Main()
	m.Run()
}

// rig is an engine and a worker on a real NATS server. It stands in for the pool.
type rig struct {
	*engine.Engine
	tb     testing.TB
	config engine.Config
	broker *natsserver.Server
	worker *worker.Worker

	mu        sync.Mutex
	idle      []box.ID
	audience  int
	members   map[box.ID]*instance
	instances map[uuid.UUID]*instance
}

type instance struct {
	spec    backend.InstanceSpec
	program box.Program
	boxes   []box.ID
	report  func(box.InstanceEvent)
}

var oneCore = &box.Attributes{Arch: "arm64", Numbers: map[string]float64{box.Cores: 1}}

func sandbox(tb testing.TB) box.Runner {
	pool := testenv.Must(dve.NewPool(dve.Options{Workers: 2, Dir: tb.TempDir()}))
	tb.Cleanup(func() { pool.Close() })
	return pool
}

type runnerFunc func(context.Context, box.Task) box.Outcome

func (f runnerFunc) Run(ctx context.Context, _ box.Program, task box.Task) (box.Outcome, error) {
	return f(ctx, task), ctx.Err()
}

var copier = runnerFunc(func(_ context.Context, task box.Task) box.Outcome {
	testenv.Must(io.Copy(task.Stdout, task.Stdin))
	return box.Outcome{}
})

func newRig(tb testing.TB, audience int, runner box.Runner, options ...func(*engine.Config)) *rig {
	r := &rig{tb: tb, audience: audience, members: map[box.ID]*instance{}, instances: map[uuid.UUID]*instance{}}
	for i := range audience {
		var random [16]byte
		binary.LittleEndian.PutUint64(random[:], uint64(i))
		r.idle = append(r.idle, box.EmulatedID(random))
	}
	r.broker = testenv.Must(natsserver.Start(tb.TempDir()))
	tb.Cleanup(r.broker.Close)
	boxes := r.connect()
	r.worker = worker.New(worker.Config{
		Run: worker.RunIn(runner), Slots: 2, Lookup: r.lookUp,
		Publish: func(id box.ID, message []byte) { _ = boxes.Publish(wire.Results.Subject(id), message) },
	})
	tb.Cleanup(r.worker.Close)
	testenv.Must(boxes.Subscribe(wire.Leases.Wildcard(wire.Emulated), func(m *nats.Msg) {
		id, _ := wire.BoxOf(m.Subject)
		r.worker.Receive(id, m.Data)
	}))
	testenv.Check(tb, boxes.Flush())
	r.config = engine.Config{Boxes: r.connect(), JetStream: testenv.Must(jetstream.New(r.connect())), Pool: pool{r}, Runner: runner, TempDir: tb.TempDir()}
	for _, option := range options {
		option(&r.config)
	}
	r.open()
	return r
}

func (r *rig) connect() *nats.Conn {
	conn := testenv.Must(r.broker.Connect())
	r.tb.Cleanup(conn.Close)
	return conn
}

func (r *rig) open() {
	r.Engine = testenv.Must(engine.Open(r.tb.Context(), r.config))
	r.tb.Cleanup(r.Close)
}

func (r *rig) put(content string) box.Digest {
	digest, _, err := r.Put(r.tb.Context(), strings.NewReader(content))
	testenv.Check(r.tb, err)
	return digest
}

// job returns a job of one block, with the built-in image unless the block has one.
func (r *rig) job(block backend.BlockSpec) backend.JobSpec {
	if block.Name = "main"; !block.HasTasks() {
		r.put(string(builtin.Blob().Bytes))
		block.Image = builtin.Image()
	}
	return backend.JobSpec{Size: r.audience, Blocks: []backend.BlockSpec{block}}
}

func (r *rig) submit(spec backend.JobSpec) uuid.UUID {
	r.tb.Helper()
	id, err := r.Submit(r.tb.Context(), spec)
	testenv.Check(r.tb, err)
	return id
}

func (r *rig) wait(id uuid.UUID) (backend.JobStatus, string) {
	r.tb.Helper()
	status, err := r.Wait(r.tb.Context(), id)
	testenv.Check(r.tb, err)
	var output bytes.Buffer
	testenv.Check(r.tb, r.Output(r.tb.Context(), id, &output))
	return status, output.String()
}

func (r *rig) lookUp(id box.ID) (worker.Assignment, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if in := r.members[id]; in != nil {
		return worker.Assignment{Instance: in.spec.ID, Program: in.program}, true
	}
	return worker.Assignment{}, false
}

type pool struct{ *rig }

func (p pool) Open(ctx context.Context, spec backend.InstanceSpec, blobs []box.Blob) error {
	p.mu.Lock()
	if p.instances[spec.ID] == nil {
		in := &instance{spec: spec, program: box.Program{Platform: box.WASI, Code: blobs[0]}, report: func(box.InstanceEvent) {}}
		if len(blobs) > 1 {
			in.program.Data = blobs[1]
		}
		p.instances[spec.ID] = in
	}
	p.mu.Unlock()
	return p.Resize(ctx, spec.ID, spec.Size)
}

func (p pool) with(id uuid.UUID, do func(*instance)) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.instances[id] == nil {
		return box.ErrNoInstance
	}
	do(p.instances[id])
	return nil
}

func (p pool) Resize(_ context.Context, id uuid.UUID, size int) error {
	return p.with(id, func(in *instance) { p.resize(in, size) })
}

func (p pool) resize(in *instance, size int) {
	var changes []backend.MemberChange
	for len(in.boxes) > size {
		id := in.boxes[len(in.boxes)-1]
		in.boxes, p.idle, changes = in.boxes[:len(in.boxes)-1], append(p.idle, id), append(changes, backend.MemberChange{Box: id})
		delete(p.members, id)
		p.worker.Drop(id)
	}
	for len(in.boxes) < size && len(p.idle) > 0 {
		id := p.idle[0]
		in.boxes, p.idle, changes = append(in.boxes, id), p.idle[1:], append(changes, backend.MemberChange{Box: id, Attributes: oneCore})
		p.members[id] = in
	}
	in.report(box.InstanceEvent{Members: changes})
}

func (p pool) Release(_ context.Context, id uuid.UUID) error {
	return p.with(id, func(in *instance) {
		p.resize(in, 0)
		delete(p.instances, id)
		in.report(box.InstanceEvent{Err: box.ErrNoInstance})
	})
}

func (p pool) Evict(_ context.Context, id uuid.UUID, evicted box.ID) error {
	return p.with(id, func(in *instance) {
		size := len(in.boxes)
		in.boxes = slices.DeleteFunc(in.boxes, func(other box.ID) bool { return other == evicted })
		delete(p.members, evicted)
		in.report(box.InstanceEvent{Members: []backend.MemberChange{{Box: evicted}}})
		p.resize(in, size)
	})
}

// Watch serves one watcher, the latest.
func (p pool) Watch(ctx context.Context, id uuid.UUID, report func(box.InstanceEvent)) (stop func(), err error) {
	info, _ := p.Describe(ctx, id)
	return func() {}, p.with(id, func(in *instance) {
		first := box.InstanceEvent{Info: &info}
		for _, member := range in.boxes {
			first.Members = append(first.Members, backend.MemberChange{Box: member, Attributes: oneCore})
		}
		in.report = report
		report(first)
	})
}

func (p pool) Describe(_ context.Context, id uuid.UUID) (info backend.InstanceInfo, err error) {
	err = p.with(id, func(in *instance) {
		info = backend.InstanceInfo{Image: in.spec.Image, Audience: p.audience, Suitable: p.audience}
	})
	return info, err
}

func (p pool) Opened(context.Context) ([]uuid.UUID, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Keys(p.instances)), func(id uuid.UUID) bool { return p.instances[id].spec.Job == uuid.Nil }), nil
}
