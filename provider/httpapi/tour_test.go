package httpapi

import (
	"context"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images/builtin"
	"github.com/oddci/oddci/internal/natsserver"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/provider"
	"github.com/oddci/oddci/provider/account"
	"github.com/oddci/oddci/station"
	"github.com/oddci/oddci/station/emulated"
)

func TestEveryOperationWorksAsDocumented(t *testing.T) {
	s := newStage(t)
	s.tourJobs()
	s.tourInstances()
	s.tourBoxes()
	s.tourCells()
	s.tourAccounts()
	s.uploadImage(201, s.station.Tokens.Admin, imageFile(t))
	s.readJobFile(200, "blocks: {one: {range: 1..3}}")

	guest := &visitor{stage: s}
	guest.expect(200, "GET", "/healthz", "")
	guest.expect(200, "GET", "/api/v1/openapi.yaml", "")
	metrics := guest.expect(200, "GET", "/metrics", "")
	for _, want := range []string{"oddci_heartbeats_total ", `oddci_cell_health{cell="centre",health="lost"} 0`, `oddci_channel_dark{channel="main"} 0`, `oddci_jobs{state="failed"} 1`, `oddci_http_requests_total{code="201",route="POST /api/v1/jobs"} 3`} {
		if !strings.Contains(metrics, want) {
			t.Errorf("the metrics lack %s", want)
		}
	}
	for _, path := range published().Paths.Map() {
		for _, operation := range path.Operations() {
			if s.contract.count(operation.OperationID) == 0 {
				t.Errorf("%s was not tried", operation.OperationID)
			}
		}
	}
}

func (s *stage) tourJobs() {
	const input = "one\ntwo\nthree\n"
	ctx, c := s.Context(), s.admin
	spec := s.copyJob(c, input)
	s.copyJob(c, input)
	if uploads := s.contract.count("upload"); uploads != 2 {
		s.Errorf("%d uploads of 2 blobs", uploads)
	}
	if stored := testenv.Must(io.ReadAll(testenv.Must(c.Get(ctx, spec.Blocks[0].Input.File)))); string(stored) != input {
		s.Errorf("the stored input is %q", stored)
	}
	spec.Blocks[0].Quorum = 2
	job, output := s.finish(c, spec)
	records := int64(0)
	for task, err := range c.Log(ctx, job) {
		s.check(err)
		records += task.Records
	}
	if output != input || records != 3 || testenv.Must(c.Spec(ctx, job)).Owner != account.Operator {
		s.Errorf("got %q from %d records", output, records)
	}

	var followed, files strings.Builder
	testenv.Check(s, c.Results(ctx, job, backend.ResultOptions{Follow: true}, &followed))
	testenv.Check(s, c.Results(ctx, job, backend.ResultOptions{Files: true, Task: 1}, &files))
	if emptyArchive := strings.Repeat("\x00", 1024); followed.String() != input || files.String() != emptyArchive {
		s.Errorf("followed %q, and the files are %q", followed.String(), files.String())
	}
	spec.Blocks[0].Limits.Output = 1
	spec.Blocks[0].Input = backend.Input{Range: &backend.Range{First: 10, Last: 10}}
	failed := testenv.Must(c.Submit(ctx, spec))
	if status := testenv.Must(c.Wait(ctx, failed)); status.State != backend.Failed || len(status.Failures) != 1 {
		s.Errorf("a task with too much output gave %+v", status)
	}

	stuck := testenv.Must(c.Submit(ctx, s.stuckJob(c, 1)))
	s.until(func() bool {
		return strings.Contains(testenv.Must(c.Status(ctx, stuck)).Blocks[0].Waits, "no box can take it")
	})
	s.refused("deleting a running job", c.Delete(ctx, stuck), backend.ErrRunning)
	s.check(c.Cancel(ctx, stuck))
	s.check(c.Resume(ctx, stuck, backend.ResumeOptions{Spec: new(s.copyJob(c, "now\n"))}))
	if state := testenv.Must(c.Wait(ctx, stuck)).State; state != backend.Done {
		s.Errorf("the resumed job is %s", state)
	}
	page := (&visitor{stage: s, token: s.station.Tokens.Admin}).expect(200, "GET", "/api/v1/jobs?limit=1&after="+stuck.String(), "")
	if !strings.Contains(page, `"next":"`+failed.String()) {
		s.Errorf("the second page is %s", page)
	}
	s.check(c.Delete(ctx, stuck))
	if all := testenv.Must(c.List(ctx)); len(all) != 2 || all[0].ID != job {
		s.Errorf("listed %+v", all)
	}
}

func (s *stage) tourInstances() {
	ctx, c := s.Context(), s.admin
	id := testenv.Must(c.CreateInstance(ctx, provider.InstanceRequest{Image: builtin.Image(), Size: 2, Lifetime: time.Hour})).ID
	s.check(c.ResizeInstance(ctx, id, 5))
	testenv.Must(provider.Follow(ctx, c, id, provider.Instance.Full))
	if page := testenv.Must(c.Boxes(ctx, provider.BoxQuery{Instance: id, State: new(box.Busy)})); page.Total != 5 {
		s.Errorf("the instance has %d boxes", page.Total)
	}
	var after time.Time
	s.until(func() (full bool) {
		for _, sample := range testenv.Must(c.History(ctx, after)) {
			if !sample.Time.After(after) {
				s.Errorf("the sample of %s came again", sample.Time)
			}
			after = sample.Time
			full = full || slices.Contains(sample.Instances, provider.InstanceSample{ID: id, Owner: account.Operator, Requested: 5, Size: 5})
		}
		return full
	})
	if overview := testenv.Must(c.Overview(ctx)); len(overview.Broadcast.Files) != 2 || len(testenv.Must(c.Instances(ctx))) == 0 {
		s.Errorf("on air: %+v", overview)
	}
	s.check(c.ReleaseInstance(ctx, id))
}

func (s *stage) tourBoxes() {
	ctx, c := s.Context(), s.admin
	s.until(func() bool { return testenv.Must(c.Overview(ctx)).Audience == audience })
	var ids []string
	for query := (provider.BoxQuery{Limit: 3}); ; {
		page := testenv.Must(c.Boxes(ctx, query))
		for _, b := range page.Boxes {
			ids = append(ids, b.ID.String())
		}
		if page.Next == "" {
			break
		}
		query.After = testenv.Must(box.ParseID(page.Next))
	}
	if !slices.IsSorted(ids) || len(ids) != audience || len(slices.Compact(ids)) != audience {
		s.Errorf("the pages hold %v", ids)
	}
	found := testenv.Must(c.Select(ctx, provider.Query{Require: testenv.Must(box.ParseRequirements("mem>=512"))}))
	if memory := testenv.Must(c.Box(ctx, found.Boxes[0])).Attributes.Numbers[box.Memory]; memory < 512 {
		s.Errorf("the selected box has %v MiB", memory)
	}
	s.check(c.Ban(ctx, found.Boxes[0]))
	if banned := testenv.Must(c.Box(ctx, found.Boxes[0])); !banned.Banned {
		s.Errorf("after its ban the box is %+v", banned)
	}
	if bans := testenv.Must(c.Bans(ctx)); !slices.Equal(bans, found.Boxes[:1]) {
		s.Errorf("the bans are %v", bans)
	}
	s.check(c.Unban(ctx, found.Boxes[0]))
}

// tourCells also tours the boxes again, while half of them are in another cell.
func (s *stage) tourCells() {
	ctx, stop := context.WithCancel(s.Context())
	c, shards := s.admin, box.Shards{First: 128, End: 256}
	s.refused("an unknown cell", c.DrainCell(ctx, shards, true), backend.ErrNotFound)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	config := station.CellConfig{
		Dir: s.TempDir(), Service: *emulated.LoopbackService(), Greeted: func([]string, []byte) error { return nil },
		Centre: natsserver.Centre{URLs: []string{s.station.WebSocket}, Token: testenv.Must(c.CellToken(ctx, shards))},
	}
	holds := func(boxes int) func() bool {
		return func() bool {
			cells := testenv.Must(c.Overview(ctx)).Cells
			return len(cells) == 2 && cells[0].Boxes == audience-boxes && cells[1].Boxes == boxes
		}
	}
	query := provider.Query{Count: 3, Require: testenv.Must(box.ParseRequirements("mem>=256"))}
	s.until(func() bool { return testenv.Must(c.Overview(ctx)).Audience == audience })
	alone := testenv.Must(c.Select(ctx, query))
	running.Go(func() { s.check(station.RunCell(ctx, config)) })
	s.until(holds(audience / 2))
	if split := testenv.Must(c.Select(ctx, query)); split.Among != audience || split.Slack != alone.Slack || len(split.Boxes) != len(alone.Boxes) {
		s.Errorf("one cell selects %+v, and two %+v", alone, split)
	}
	s.tourBoxes()
	s.check(c.DrainCell(ctx, shards, true))
	s.until(holds(0))
	s.check(c.DrainCell(ctx, shards, false))
	s.until(holds(audience / 2))
	s.check(c.RemoveCell(ctx, shards))
	if cells := testenv.Must(c.Overview(ctx)).Cells; len(cells) != 1 {
		s.Errorf("the cells are %+v", cells)
	}
}

func (s *stage) tourAccounts() {
	ctx := s.Context()
	settings := account.Settings{Password: "correct horse", Roles: []account.Role{account.Host}}
	_, err := s.client("").Register(ctx, "lender", settings)
	s.refused("closed registration", err, account.ErrForbidden)
	s.check(s.admin.SetRegistration(ctx, true))
	if !testenv.Must(s.client("").RegistrationOpen(ctx)) {
		s.Error("registration is not open")
	}
	lender := s.client(testenv.Must(s.client("").Register(ctx, "Lender", settings)))
	renewed := s.client(testenv.Must(lender.RenewToken(ctx, "lender")))
	_, err = lender.Self(ctx)
	s.refused("a replaced token", err, account.ErrUnauthorized)
	testenv.Must(renewed.ChangeAccount(ctx, "lender", account.Settings{Password: "battery staple"}))
	first, second := testenv.Must(renewed.EnrolmentToken(ctx, "lender")), testenv.Must(renewed.RenewEnrolmentToken(ctx, "lender"))
	if first == second || second != s.station.Gate.EnrolToken("lender") {
		s.Error("the enrolment token is not the lender's new one")
	}
	s.user("client", account.Settings{})
	if all := testenv.Must(s.admin.Accounts(ctx)); len(all) != 3 || testenv.Must(renewed.Account(ctx, "lender")).Name != all[2].Name {
		s.Errorf("the accounts are %+v", all)
	}
	browser := &visitor{stage: s, site: "same-origin"}
	browser.expect(200, "POST", "/api/v1/session", `{"name":"lender","password":"battery staple"}`)
	browser.expect(200, "GET", "/api/v1/session", "")
	browser.expect(204, "DELETE", "/api/v1/session", "")
	s.check(s.admin.DeleteAccount(ctx, "lender"))
	_, err = renewed.Self(ctx)
	s.refused("a deleted account's token", err, account.ErrUnauthorized)
}
