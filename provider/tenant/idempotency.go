package tenant

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
)

const maxKeyBytes = 255

// SubmitOnce is Submit with an idempotency key. If the account has a job that was
// submitted with this key, it returns that job, whatever its quota has left.
func (t *Tenant) SubmitOnce(ctx context.Context, key string, spec backend.JobSpec) (uuid.UUID, error) {
	if key == "" || len(key) > maxKeyBytes || strings.ContainsFunc(key, func(r rune) bool { return r < ' ' || r > '~' }) {
		return uuid.Nil, fmt.Errorf("%w: an idempotency key is 1 to %d characters of printable ASCII, such as a UUID", backend.ErrInvalid, maxKeyBytes)
	}
	spec.Owner = t.account.Name
	text, err := json.Marshal(spec)
	if err != nil {
		return uuid.Nil, err
	}
	receipt := backend.Receipt{Key: key, Spec: sha256.Sum256(text)}

	held := t.tenants.of(t.account.Name)
	held.submitting.Lock()
	defer held.submitting.Unlock()
	job, earlier, err := t.tenants.station.FindReceipt(t.account.Name, key)
	switch {
	case err != nil:
		return uuid.Nil, err
	case job == uuid.Nil:
		return t.submit(ctx, spec, receipt)
	case earlier != receipt:
		return uuid.Nil, fmt.Errorf("%w: job %s was submitted with this idempotency key and another spec: use a new key", backend.ErrInvalid, job)
	}
	return job, nil
}
