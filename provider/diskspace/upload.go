package diskspace

import (
	"errors"
	"fmt"
	"io"

	"github.com/oddci/oddci/provider"
)

// Upload counts content against the budget as it arrives, until Close. The size is -1 if it is not known.
func (b *Budget) Upload(content io.Reader, size int64) (io.ReadCloser, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch room := b.uploadRoom(); {
	case room < 0:
		return nil, fmt.Errorf("%w: %s", provider.ErrNoSpace, Advice)
	case size > room:
		return nil, fmt.Errorf("%w: it has room for an upload of %s, and this one is %s: %s", provider.ErrNoSpace, spell(room), spell(size), Advice)
	}
	return &upload{budget: b, content: content}, nil
}

// uploadRoom returns how many more bytes may arrive. Each is spooled and then stored,
// so on one disk it counts twice.
func (b *Budget) uploadRoom() int64 {
	b.measure()
	if b.embedded {
		return (b.store - b.promised) / 2
	}
	return min(b.scratch, b.store-b.promised)
}

// upload is promised no room for bytes that have not come, or a client that stalls could hold it all.
type upload struct {
	budget  *Budget
	content io.Reader
	read    int64
	stored  *int64 // once all has come, the store's room after this upload
}

func (u *upload) Read(p []byte) (int, error) {
	n, err := u.content.Read(p)
	b := u.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if int64(n) > b.uploadRoom() {
		err = fmt.Errorf("%w: it had room for only %s of this upload: %s", provider.ErrNoSpace, spell(u.read), Advice)
		b.promised, u.read = b.promised-u.read, 0 // at once, so that other uploads can go on
		return 0, err
	}
	b.promised, u.read = b.promised+int64(n), u.read+int64(n)
	if errors.Is(err, io.EOF) {
		u.stored = new(b.store - u.read)
	}
	return n, err
}

func (u *upload) Close() error {
	b := u.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if u.stored != nil { // the next upload may come before the servers' next report
		b.store = min(b.store, *u.stored)
	}
	b.promised, u.read = b.promised-u.read, 0
	return nil
}
