package httpapi

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/oddci/oddci/backend/jobfile"
)

func (s *stage) readJobFile(want int, content string) string {
	s.Helper()
	sender := &visitor{stage: s, token: s.station.Tokens.Admin, contentType: octetStream}
	return sender.expect(want, "POST", "/api/v1/job-files?name=count.yaml", content)
}

func TestAJobFileIsReadWithoutALookAtTheStationsFiles(t *testing.T) {
	s := newStage(t)
	// A directory with a chunk is refused, which would tell the caller that the station has it.
	file := fmt.Sprintf("blocks:\n  map: {image: ./map, input: %q, chunk: 5, post: [sum.wasm, -n]}\n", s.dir)
	var outline jobfile.Outline
	s.check(json.Unmarshal([]byte(s.readJobFile(http.StatusOK, file)), &outline))
	if diff := cmp.Diff([]jobfile.Paths{{Image: []string{"./map"}, Inputs: []string{s.dir}, Post: []string{"sum.wasm", "-n"}}}, outline.Paths); diff != "" {
		t.Error(diff)
	}
	if block := outline.Spec.Blocks[0]; outline.Spec.Name != "count" || block.Chunk != 5 {
		t.Errorf("the spec is %+v", outline.Spec)
	}
	if answer := s.readJobFile(http.StatusBadRequest, "blocks:\n  map:\n    chunk: many\n"); !strings.Contains(answer, "count.yaml:3") {
		t.Errorf("the refusal is %s", answer)
	}
}
