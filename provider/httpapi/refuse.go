package httpapi

import (
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	"github.com/oddci/oddci/provider/internal/rest"
)

// Unavailable answers 503 in the API's format. From its Retry-After a client knows that nothing was done.
func Unavailable(w http.ResponseWriter, why string, retryAfter time.Duration) {
	w.Header().Set("Retry-After", strconv.Itoa(int(retryAfter.Seconds())))
	writeProblem(w, http.StatusServiceUnavailable, why)
}

// NoSpace answers 507 in the API's format.
func NoSpace(w http.ResponseWriter, why string) {
	writeProblem(w, http.StatusInsufficientStorage, why)
}

func writeProblem(w http.ResponseWriter, status int, why string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(rest.Problem{Code: rest.CodeOf(status), Message: why})
}
