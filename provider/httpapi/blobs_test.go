package httpapi

import (
	"archive/tar"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images/layered"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/provider"
	"github.com/oddci/oddci/provider/account"
)

// imageFile is what oddci pack could write, for boxes that the stage does not have.
func imageFile(t *testing.T) string {
	var content strings.Builder
	file := layered.NewFileWriter(&content)
	manifest := layered.Manifest{Platform: box.Linux("arm"), Program: "/a", Args: []string{"a"}, NeedsRoot: true}
	for _, name := range []string{"a", "b"} {
		fill := func(archive *tar.Writer) error { return archive.WriteHeader(&tar.Header{Name: name}) }
		manifest.Layers = append(manifest.Layers, testenv.Must(layered.WriteLayer(fill, file.Piece)))
	}
	testenv.Check(t, file.Manifest(manifest.Blob()))
	testenv.Check(t, file.Close())
	return content.String()
}

func (s *stage) uploadImage(want int, token, file string) string {
	s.Helper()
	uploader := &visitor{stage: s, token: token, contentType: octetStream}
	return uploader.expect(want, "POST", "/api/v1/images", file)
}

func TestAnImageFileBecomesBlobsOfItsOwner(t *testing.T) {
	s, ctx, file := newStage(t), t.Context(), imageFile(t)
	token := testenv.Must(s.admin.AddAccount(ctx, "first", account.Settings{}))
	first, other := s.client(token), s.user("other", account.Settings{})
	s.uploadImage(http.StatusBadRequest, token, file[:len(file)-9])
	var image box.Image
	s.check(json.Unmarshal([]byte(s.uploadImage(http.StatusCreated, token, file)), &image))
	if len(image.Pieces) != 2 || !image.NeedsRoot {
		t.Fatalf("the image is %+v", image)
	}

	spec := s.stuckJob(first, 1)
	for what, change := range map[string]func(*box.Image){
		"a piece left out": func(i *box.Image) { i.Pieces = i.Pieces[1:] },
		"a piece twice":    func(i *box.Image) { i.Pieces = slices.Concat(i.Pieces, i.Pieces) },
		"a further blob":   func(i *box.Image) { i.Pieces = append(slices.Clone(i.Pieces), spec.Blocks[0].Input.File) },
		"no needs_root":    func(i *box.Image) { i.NeedsRoot = false },
	} {
		spec.Blocks[0].Image = image
		change(&spec.Blocks[0].Image)
		s.refused("a job with "+what, second(first.Submit(ctx, spec)), backend.ErrInvalid)
		s.refused("an instance with "+what, second(first.CreateInstance(ctx, provider.InstanceRequest{Image: spec.Blocks[0].Image, Size: 1})), backend.ErrInvalid)
	}
	spec.Blocks[0].Image = image
	job, err := first.Submit(ctx, spec)
	s.check(err)
	s.stop()
	s.start()
	for _, piece := range image.Pieces {
		s.check(second(first.Size(ctx, piece)))
		s.refused("another's piece", second(other.Size(ctx, piece)), backend.ErrNotFound)
	}
	s.check(first.Resume(ctx, job, backend.ResumeOptions{Spec: &spec}))

	tiny := account.Settings{Quota: account.QuotaChange{StorageBytes: new(int64(len(file) / 2))}}
	token = testenv.Must(s.admin.AddAccount(ctx, "small", tiny))
	if answer := s.uploadImage(http.StatusForbidden, token, file); !strings.Contains(answer, "storage quota") {
		t.Error(answer)
	}
}
