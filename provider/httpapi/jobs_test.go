package httpapi

import (
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/provider/account"
	"github.com/oddci/oddci/provider/client"
)

func TestPartialOutputIsSentOnlyOnRequest(t *testing.T) {
	s := newStage(t)
	ctx, spec := s.Context(), s.copyJob(s.admin, "a\nb\n")
	stuck := s.stuckJob(s.admin, 3).Blocks[0]
	stuck.Name, stuck.Input, stuck.After = "stuck", backend.Input{}, []string{"copy"}
	spec.Blocks = append(spec.Blocks, stuck)
	job := testenv.Must(s.admin.Submit(ctx, spec))
	s.until(func() bool { return testenv.Must(s.admin.Status(ctx, job)).Blocks[0].State == backend.Done })

	v, path := &visitor{stage: s, token: s.station.Tokens.Admin}, "/api/v1/jobs/"+job.String()+"/output"
	v.expect(http.StatusConflict, "GET", path, "")
	s.check(s.admin.Cancel(ctx, job))
	v.expect(http.StatusConflict, "GET", path+"?block=stuck", "")
	v.expect(http.StatusNotFound, "GET", path+"?block=other&partial=true", "")
	for query, want := range map[string]string{"?partial=true": "", "?partial=true&block=copy": "a\nb\n"} {
		if got := v.expect(http.StatusOK, "GET", path+query, ""); got != want {
			t.Errorf("%s gives %q, want %q", query, got, want)
		}
	}
	s.refused("the whole output", s.admin.Results(ctx, job, backend.ResultOptions{}, io.Discard), backend.ErrNotDone)
	if blocks := testenv.Must(s.admin.Status(ctx, job)).Blocks; !blocks[0].HasOutput() || blocks[1].HasOutput() {
		t.Errorf("the blocks are %+v", blocks)
	}
}

func TestAKeyMakesOneJob(t *testing.T) {
	s := newStage(t)
	ctx := s.Context()
	ann, bob := s.user("ann", account.Settings{}), s.user("bob", account.Settings{})
	spec := s.stuckJob(ann, 0) // it takes her whole quota, which a repeat must not need again
	var jobs [4]uuid.UUID
	together(len(jobs), func(i int) { jobs[i] = testenv.Must(ann.SubmitOnce(ctx, "k", spec)) })
	s.stop()
	s.start()
	job := testenv.Must(ann.SubmitOnce(ctx, "k", spec))
	if jobs != [4]uuid.UUID{job, job, job, job} || len(testenv.Must(ann.List(ctx))) != 1 {
		t.Errorf("one key gave %v and %v", jobs, job)
	}
	if testenv.Must(bob.SubmitOnce(ctx, "k", s.stuckJob(bob, 0))) == job {
		t.Error("two accounts share a key")
	}
	spec.Name = "another"
	_, err := ann.SubmitOnce(ctx, "k", spec)
	s.refused("the key with another spec", err, backend.ErrInvalid)
	_, err = ann.SubmitOnce(ctx, strings.Repeat("k", 256), spec)
	s.refused("a long key", err, backend.ErrInvalid)
}

// lossy loses the answer to the first submission.
type lossy struct{ lost atomic.Bool }

func (l *lossy) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(request)
	if err == nil && request.Method == http.MethodPost && strings.HasSuffix(request.URL.Path, "/jobs") && !l.lost.Swap(true) {
		response.Body.Close()
		return nil, io.ErrUnexpectedEOF
	}
	return response, err
}

func TestALostAnswerMakesNoSecondJob(t *testing.T) {
	s, network := newStage(t), &lossy{}
	c := testenv.Must(client.New(client.Config{URL: s.url, Token: s.station.Tokens.Admin, HTTP: &http.Client{Transport: network}, Patience: time.Hour}))
	job, _ := s.finish(c, s.copyJob(c, "a\n"))
	if all := testenv.Must(c.List(s.Context())); len(all) != 1 || all[0].ID != job || !network.lost.Load() {
		t.Errorf("the jobs are %+v", all)
	}
}
