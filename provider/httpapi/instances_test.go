package httpapi

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/provider"
)

func TestAnInstanceNamesItsFilesItsJobsAndWhyItWaits(t *testing.T) {
	s := newStage(t)
	ctx, stuck := s.Context(), s.stuckJob(s.admin, 0)
	request := provider.InstanceRequest{Image: stuck.Blocks[0].Image, Size: audience}
	request.Names.AddImage(request.Image, "copy.wasm", "")
	all := testenv.Must(s.admin.CreateInstance(ctx, request)).ID
	look := func(id uuid.UUID) provider.Instance { return testenv.Must(s.admin.Instance(ctx, id)) }
	s.until(func() bool { return look(all).Full() })

	late, starved := testenv.Must(s.admin.CreateInstance(ctx, request)).ID, testenv.Must(s.admin.Submit(ctx, s.copyJob(s.admin, "a\n")))
	if waits := look(late).Waits; !strings.Contains(waits, "taken by other") {
		t.Errorf("the second instance waits since %q", waits)
	}
	s.until(func() bool {
		return strings.Contains(testenv.Must(s.admin.Status(ctx, starved)).Blocks[0].Waits, "taken by other")
	})
	s.check(s.admin.Cancel(ctx, starved))

	stuck.Name, stuck.Instance = "Stuck", all
	job := testenv.Must(s.admin.Submit(ctx, stuck))
	if in := look(all); !slices.Equal(in.Jobs, []uuid.UUID{job}) || in.Names[request.Image.Digests()[0]] != "copy.wasm" {
		t.Errorf("the instance is %+v", in)
	}
	s.check(s.admin.ReleaseInstance(ctx, all))
	if status := testenv.Must(s.admin.Wait(ctx, job)); status.State != backend.Failed || !strings.HasPrefix(status.Error, "its instance was released") {
		t.Errorf("the job is %s: %s", status.State, status.Error)
	}

	v := &visitor{stage: s, token: s.station.Tokens.Admin}
	for query, want := range map[string]int{"owner=admin": 2, "owner=ann": 0, "state=cancelled": 1, "name=stu": 1, "name=stu&state=done": 0} {
		if got := strings.Count(v.expect(http.StatusOK, "GET", "/api/v1/jobs?"+query, ""), `"job":`); got != want {
			t.Errorf("%s gives %d jobs, want %d", query, got, want)
		}
	}
	v.expect(http.StatusBadRequest, "GET", "/api/v1/jobs?state=odd", "")
}
