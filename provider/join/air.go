package join

import (
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller"
	"github.com/oddci/oddci/provider"
	"github.com/oddci/oddci/provider/internal/static"
)

const (
	// Proxies commonly give up on an answer after 30 s or more.
	holdFor = 25 * time.Second

	// For each box.
	downloadBurst, downloadEvery = 32, time.Second

	binaryType = "application/octet-stream"
)

func tagOf(edition *controller.Edition) string {
	return strconv.Quote(strconv.FormatUint(edition.Serial, 10))
}

// sendControl holds a request for the file that the tab already has, until there is another.
// Each answer carries a fresh pass, so a running tab's never expires.
func (h *handler) sendControl(w http.ResponseWriter, r *http.Request) error {
	renewed, err := h.renewPass(r)
	if err != nil {
		return err
	}
	edition, known := h.Air.Edition(), r.Header.Get("If-None-Match")
	if known == tagOf(edition) {
		select {
		case <-edition.Replaced():
			edition = h.Air.Edition()
		case <-time.After(min(holdFor, h.PassLifetime/4)):
		case <-r.Context().Done():
			return fmt.Errorf("%w: it is going off air", provider.ErrUnavailable)
		}
	}
	w.Header().Set(passHeader, renewed)
	w.Header().Set("ETag", tagOf(edition))
	if known == tagOf(edition) {
		w.WriteHeader(http.StatusNotModified)
		return nil
	}
	w.Header().Set("Content-Type", binaryType)
	control := edition.Control
	if r.URL.Query().Has("p256") {
		control = edition.P256.Control
	}
	_, _ = w.Write(control) // fails only when the tab is gone
	return nil
}

func (h *handler) sendImage(w http.ResponseWriter, r *http.Request) error {
	id, _, err := h.holder(r)
	if err != nil {
		return err
	}
	var digest box.Digest
	if err := digest.UnmarshalText([]byte(r.PathValue("digest"))); err != nil {
		return fmt.Errorf("%w: %w", backend.ErrInvalid, err)
	}
	load, onAir := h.Air.Edition().Images[digest]
	if !onAir {
		return fmt.Errorf("the image is %w on air", backend.ErrNotFound)
	}
	if err := h.downloads.Take(id.String(), time.Now()); err != nil {
		return err
	}
	blob, err := load(r.Context())
	if err != nil {
		return err
	}
	static.Serve(w, r, blob, binaryType, "private, max-age=86400, immutable")
	return nil
}
