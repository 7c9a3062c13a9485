package sched_test

import (
	"bytes"
	"cmp"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/internal/journal"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/internal/wire"
)

// arguments are a command's words, and its options of the form name=value.
type arguments struct {
	words   []string
	options map[string]string
}

func (a arguments) number(name string) int {
	return testenv.Must(strconv.Atoi(cmp.Or(a.options[name], "0")))
}

// The commands about a lease start with a box and the lease's number.
func (a arguments) lease() wire.LeaseID { return wire.LeaseID(testenv.Must(strconv.Atoi(a.words[1]))) }

var commands = map[string]func(*driver, arguments){
	// The user.
	"block":  (*driver).addBlock, // NAME, lines=a,b or bytes=N or after=X,Y, and chunk= retries= quorum= image=
	"submit": (*driver).submit,   // the blocks so far, with size= plugin= or shared, for the user's instance
	"cancel": func(d *driver, a arguments) { d.Cancel(jobID(a)) },
	"status": (*driver).printStatus,
	"output": (*driver).printOutput,

	// The pool. Each takes instance=N; the default is 1.
	"join":  func(d *driver, a arguments) { d.reportMembers(a, &box.Attributes{}) },
	"leave": func(d *driver, a arguments) { d.reportMembers(a, nil) },
	"gone":  func(d *driver, a arguments) { d.report(a, box.InstanceEvent{Err: box.ErrNoInstance}) },
	"audience": func(d *driver, a arguments) {
		d.report(a, box.InstanceEvent{Info: &box.InstanceInfo{Audience: a.number("boxes"), Suitable: a.number("boxes")}})
	},
	"refuse": func(d *driver, a arguments) { // the next call
		d.pool.refusal = map[string]error{"now": errors.New("timeout"), "forever": box.ErrInvalidInstance}[a.words[0]]
	},

	// The boxes.
	"result":  (*driver).result, // BOX LEASE, and a line, or exit=, or fault=sandbox or time, or size= offset= length= fill=
	"renew":   func(d *driver, a arguments) { d.receive(a, wire.Hold{LeaseID: a.lease()}) },
	"decline": func(d *driver, a arguments) { d.receive(a, wire.Decline{LeaseID: a.lease()}) },
	"fetch": func(d *driver, a arguments) {
		d.receive(a, wire.Fetch{LeaseID: a.lease(), Offset: a.number("offset"), Length: a.number("length")})
	},
	"save": func(d *driver, a arguments) { // BOX LEASE TEXT
		content := []byte(a.words[2])
		d.receive(a, wire.Save{LeaseID: a.lease(), Size: len(content), Checksum: wire.OutputChecksum(content), Data: content})
	},
	"noroom": func(d *driver, a arguments) {
		for _, name := range a.words {
			d.Receive(boxID(name), wire.Health{Instance: d.pool.instance(a), Fault: "disk full"}.Append(nil))
		}
	},

	// The station. Stall and resume take journal, files, pool or background.
	"wait":    func(d *driver, a arguments) { d.wait(testenv.Must(time.ParseDuration(a.words[0]))) },
	"stall":   func(d *driver, a arguments) { d.stalled[a.words[0]] = true },
	"resume":  func(d *driver, a arguments) { d.stalled[a.words[0]] = false },
	"trace":   func(d *driver, _ arguments) { d.traceFiles = true },
	"restart": func(d *driver, _ arguments) { d.restart() },
}

func (d *driver) execute(fields []string) {
	a := arguments{options: map[string]string{}}
	for _, field := range fields[1:] {
		if name, value, isOption := strings.Cut(field, "="); isOption {
			a.options[name] = value
		} else {
			a.words = append(a.words, field)
		}
	}
	command, known := commands[fields[0]]
	if !known {
		d.t.Fatalf("there is no command %q", fields[0])
	}
	command(d, a)
}

func boxID(letter string) box.ID { return box.ID{letter[0]} }

// jobID reads job=N. Jobs are numbered from 1, which is the default.
func jobID(a arguments) uuid.UUID { return uuid.UUID{byte(max(a.number("job"), 1))} }

func (d *driver) put(content string) box.Digest {
	digest, _, err := d.env.Store.Blobs.Put(d.t.Context(), strings.NewReader(content))
	return testenv.Must(digest, err)
}

func (d *driver) addBlock(a arguments) {
	block := backend.BlockSpec{Name: a.words[0], Retries: a.number("retries"), Quorum: a.number("quorum")}
	block.Image.Programs = map[box.Platform]box.Digest{box.WASI: d.put("program " + a.options["image"])}
	block.AutoChunk = a.options["chunk"] == "auto"
	if !block.AutoChunk {
		block.Chunk = int64(a.number("chunk"))
	}
	switch {
	case a.options["after"] != "":
		block.After = strings.Split(a.options["after"], ",")
	case a.options["lines"] != "":
		block.Input.File = d.put(strings.ReplaceAll(a.options["lines"], ",", "\n") + "\n")
	default:
		block.Input.File = d.put(strings.Repeat("x", a.number("bytes")))
	}
	d.blocks = append(d.blocks, block)
}

func (d *driver) submit(a arguments) {
	spec := backend.JobSpec{Size: a.number("size"), Blocks: d.blocks}
	if name := a.options["plugin"]; name != "" {
		spec.Plugins = map[string]backend.Settings{name: nil}
	}
	if len(a.words) > 0 {
		spec.Instance = usersInstance
	}
	d.blocks = nil
	d.jobs = append(d.jobs, uuid.UUID{byte(len(d.jobs) + 1)})
	record := &journal.Job{ID: d.jobs[len(d.jobs)-1], Start: journal.Start{Spec: spec, Submitted: d.now}}
	testenv.Check(d.t, d.Start(record, nil))
}

func (d *driver) printStatus(a arguments) {
	status, running := d.Status(jobID(a), true)
	if !running {
		d.t.Fatal("the job has ended")
	}
	for _, b := range status.Blocks {
		d.printf("%s", strings.TrimSuffix("block "+b.Name+" is "+string(b.State)+": "+describeProgress(b.Progress)+"; "+b.Waits, "; "))
	}
}

func (d *driver) printOutput(a arguments) {
	var output bytes.Buffer
	testenv.Check(d.t, d.env.Store.JobOutput(d.t.Context(), d.load(jobID(a)), &output))
	d.printf("%s", describeBytes(output.Bytes()))
}

func (d *driver) report(a arguments, event box.InstanceEvent) {
	d.pool.watchers[d.pool.instance(a)](event)
}

func (d *driver) reportMembers(a arguments, attributes *box.Attributes) {
	var event box.InstanceEvent
	for _, name := range a.words {
		event.Members = append(event.Members, box.MemberChange{Box: boxID(name), Attributes: attributes})
	}
	d.report(a, event)
}

func (d *driver) receive(a arguments, message wire.TaskMessage) {
	d.Receive(boxID(a.words[0]), message.Append(nil))
}

func (d *driver) result(a arguments) {
	result := wire.Result{LeaseID: a.lease(), Outcome: box.Outcome{ExitCode: a.number("exit")}}
	switch fill := a.options["fill"]; {
	case a.options["fault"] != "":
		result.Outcome.Fault = map[string]box.Fault{"sandbox": box.SandboxFailed, "time": box.TimedOut}[a.options["fault"]]
		result.Outcome.Stderr = []byte("stderr")
	case fill != "":
		result.Size, result.Offset, result.Data = a.number("size"), a.number("offset"), bytes.Repeat([]byte(fill), a.number("length"))
		result.Checksum = uint32(fill[0])
	case len(a.words) > 2:
		result.Data = []byte(a.words[2] + "\n")
		result.Size = len(result.Data)
	}
	d.receive(a, result)
}
