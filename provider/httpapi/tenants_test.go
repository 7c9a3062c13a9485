package httpapi

import (
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/internal/images/builtin"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/provider"
	"github.com/oddci/oddci/provider/account"
)

func second[T any](_ T, err error) error { return err }

func TestClientsSeeOnlyTheirOwn(t *testing.T) {
	s, ctx := newStage(t), t.Context()
	first, other := s.user("first", account.Settings{}), s.user("other", account.Settings{})
	spec := s.copyJob(first, "private\n")
	spec.Owner = "other"
	job, _ := s.finish(first, spec)
	instance := testenv.Must(first.CreateInstance(ctx, provider.InstanceRequest{Image: builtin.Image(), Size: 1, Owner: "other"})).ID
	input := spec.Blocks[0].Input.File

	// Ownership is not kept apart from jobs and instances, and so outlives a restart with them.
	for range 2 {
		var logged error
		for _, logged = range other.Log(ctx, job) {
			break
		}
		for what, err := range map[string]error{
			"status": second(other.Status(ctx, job)), "wait": second(other.Wait(ctx, job)), "spec": second(other.Spec(ctx, job)),
			"output": other.Output(ctx, job, io.Discard), "log": logged, "cancel": other.Cancel(ctx, job), "delete": other.Delete(ctx, job),
			"resume": other.Resume(ctx, job, backend.ResumeOptions{}), "instance": second(other.Instance(ctx, instance)),
			"resize": other.ResizeInstance(ctx, instance, 0), "release": other.ReleaseInstance(ctx, instance),
			"size": second(other.Size(ctx, input)), "blob": second(other.Get(ctx, input)), "account": second(other.Account(ctx, "first")),
			"token": second(other.RenewToken(ctx, "first")), "password": second(other.ChangeAccount(ctx, "first", account.Settings{Password: "taken over"})),
		} {
			s.refused("another's "+what, err, backend.ErrNotFound)
		}
		if len(testenv.Must(other.List(ctx)))+len(testenv.Must(other.Instances(ctx)))+len(testenv.Must(other.Overview(ctx)).Broadcast.Files) > 0 {
			t.Error("another's work is listed")
		}
		for _, sample := range testenv.Must(other.History(ctx, time.Time{})) {
			if len(sample.Instances) > 0 {
				t.Error("another's instance is in the history")
			}
		}
		s.put(other, string(builtin.Blob().Bytes))
		s.refused("another's input", second(other.Submit(ctx, spec)), backend.ErrInvalid)
		onTheirs := s.copyJob(other, "mine\n")
		onTheirs.Size, onTheirs.Instance = 0, instance
		s.refused("another's instance", second(other.Submit(ctx, onTheirs)), backend.ErrInvalid)
		if testenv.Must(first.Size(ctx, input)) != 8 || testenv.Must(s.admin.Status(ctx, job)).Owner != "first" {
			t.Error("the owner or the admin lost sight of the job")
		}
		s.stop()
		s.start()
	}

	own, _ := s.finish(other, s.copyJob(other, "mine\n"))
	s.refused("resuming with another's input", other.Resume(ctx, own, backend.ResumeOptions{Spec: &spec}), backend.ErrInvalid)
	s.refused("raising one's quota", second(other.ChangeAccount(ctx, "other", account.Settings{Quota: account.QuotaChange{Boxes: new(1 << 20)}})), account.ErrForbidden)
}

func TestUploadsOutliveARestartButNotTheirAccount(t *testing.T) {
	s, ctx := newStage(t), t.Context()
	c := s.user("client", account.Settings{})
	spec, spare := s.copyJob(c, "uploaded before\n"), s.put(c, "spare")
	s.stop()
	s.start()
	job, _ := s.finish(c, spec)
	s.refused("deleting an account with a job", s.admin.DeleteAccount(ctx, "client"), backend.ErrInvalid)
	s.check(c.Delete(ctx, job))
	s.stop()
	s.start()
	if used := testenv.Must(c.Self(ctx)).Usage.StorageBytes; used != int64(len("spare")) {
		t.Errorf("%d bytes are in use", used)
	}
	s.check(s.admin.DeleteAccount(ctx, "client"))
	namesake := s.user("client", account.Settings{})
	s.stop()
	s.start()
	s.refused("the earlier account's upload", second(namesake.Get(ctx, spare)), backend.ErrNotFound)
}

func TestEveryRouteChecksItsRole(t *testing.T) {
	s := newStage(t)
	tokens := map[account.Role]string{}
	for _, role := range []account.Role{account.Client, account.Host} {
		tokens[role] = testenv.Must(s.admin.AddAccount(t.Context(), string(role), account.Settings{Roles: []account.Role{role}}))
	}
	for _, route := range s.handler.Load().routes() {
		method, path, _ := strings.Cut(strings.NewReplacer("{", "", "}", "").Replace(route.pattern), " ")
		if route.role == anyone {
			continue
		}
		for _, token := range []string{"", "wrong", s.station.Tokens.Enrol} {
			(&visitor{stage: s, token: token}).expect(401, method, path, "")
		}
		for role, token := range tokens {
			if route.role != role && route.role != signedIn {
				(&visitor{stage: s, token: token}).expect(403, method, path, "")
			}
		}
	}
}

func TestQuotaOfBoxes(t *testing.T) {
	s, ctx := newStage(t), t.Context()
	c := s.user("client", account.Settings{Quota: account.QuotaChange{Boxes: new(10)}})
	spec := s.stuckJob(c, 3)
	var taken atomic.Int32
	together(8, func(int) {
		if _, err := c.Submit(ctx, spec); err == nil {
			taken.Add(1)
		} else {
			s.refused("a fourth job", err, account.ErrQuota)
		}
	})
	if taken.Load() != 3 {
		t.Fatalf("%d jobs of 3 boxes fit in 10", taken.Load())
	}
	request := provider.InstanceRequest{Image: builtin.Image(), Size: 2}
	s.refused("an instance", second(c.CreateInstance(ctx, request)), account.ErrQuota)
	job := testenv.Must(c.List(ctx))[0].ID
	s.check(c.Cancel(ctx, job))
	instance := testenv.Must(c.CreateInstance(ctx, request)).ID
	s.refused("resuming", c.Resume(ctx, job, backend.ResumeOptions{}), account.ErrQuota)
	s.refused("growing", c.ResizeInstance(ctx, instance, 5), account.ErrQuota)

	spec.Size = 0
	if size := testenv.Must(c.Spec(ctx, testenv.Must(c.Submit(ctx, spec)))).Size; size != 2 || testenv.Must(c.Self(ctx)).Usage.Boxes != 10 {
		t.Errorf("a job without a size got %d boxes of the 2 left", size)
	}
	testenv.Must(s.admin.ChangeAccount(ctx, "client", account.Settings{Quota: account.QuotaChange{Boxes: new(0)}}))
	s.check(c.ResizeInstance(ctx, instance, 1))
}

func TestQuotaOfStorage(t *testing.T) {
	const quota = 100_000
	s, ctx := newStage(t), t.Context()
	token := testenv.Must(s.admin.AddAccount(ctx, "client", account.Settings{Quota: account.QuotaChange{StorageBytes: new(int64(quota))}}))
	c := s.client(token)
	var stored atomic.Int32
	together(6, func(i int) {
		if _, _, err := c.Put(ctx, strings.NewReader(strings.Repeat(string(rune('a'+i)), quota/3+1))); err == nil {
			stored.Add(1)
		} else {
			s.refused("a third blob", err, account.ErrQuota)
		}
	})
	if used := testenv.Must(c.Self(ctx)).Usage.StorageBytes; stored.Load() > 2 || used != int64(stored.Load())*(quota/3+1) {
		t.Errorf("%d blobs were stored, and count as %d bytes", stored.Load(), used)
	}

	// Results count too, and deleting a job frees them with its blobs.
	c = s.user("prolific", account.Settings{Quota: account.QuotaChange{StorageBytes: new(int64(quota))}})
	spec := s.copyJob(c, string(builtin.Blob().Bytes))
	spec.Blocks[0].Input, spec.Blocks[0].Chunk = backend.Input{Range: &backend.Range{First: 1, Last: 1 << 36}}, 1000
	job := testenv.Must(c.Submit(ctx, spec))
	if status := testenv.Must(c.Wait(ctx, job)); status.State != backend.Cancelled || !strings.Contains(status.Error, "storage quota") {
		t.Errorf("an endless job is %s: %s", status.State, status.Error)
	}
	s.refused("resuming", c.Resume(ctx, job, backend.ResumeOptions{}), account.ErrQuota)
	s.stop()
	s.start()
	testenv.Must(c.Self(ctx)) // counting blobs must not keep them
	s.check(c.Delete(ctx, job))
	s.refused("the deleted job's program", second(s.admin.Size(ctx, builtin.Blob().Digest)), backend.ErrNotFound)
	if used := testenv.Must(c.Self(ctx)).Usage.StorageBytes; used != 0 {
		t.Errorf("%d bytes are left", used)
	}
}

func TestCreditIsByRecordsAndPaidOnce(t *testing.T) {
	s, ctx := newStage(t), t.Context()
	c := s.user("client", account.Settings{})
	spec := s.copyJob(c, "1\n2\n3\n4\n5\n")
	spec.Blocks[0].Chunk, spec.Blocks[0].Quorum = 2, 2
	job, _ := s.finish(c, spec)
	s.stop()
	s.start()
	spec.Reuse = true
	reused, _ := s.finish(c, spec)
	s.check(c.Delete(ctx, job)) // which first credits all that there is
	s.check(c.Delete(ctx, reused))
	if spent, earned := testenv.Must(c.Self(ctx)).Credit, testenv.Must(s.admin.Self(ctx)).Credit; spent != (account.Credit{Spent: 10, Balance: -10}) || earned.Earned != 10 {
		t.Errorf("5 records on 2 boxes each: the client has %+v and the boxes' owner %+v", spent, earned)
	}
}
